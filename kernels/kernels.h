/* What host code and kernels share: sizes and arguments. */
#ifndef GPUBLAS_KERNELS_H
#define GPUBLAS_KERNELS_H

#include <stdint.h>

/* A number to the host. As a pointer it tells the device compiler that it is global memory. */
#ifdef __cplusplus
typedef char *device_address;
#else
typedef uint64_t device_address;
#endif

enum {
    BLOCK_THREADS = 256, /* threads that compute, unless said otherwise */
    PACK_ROWS = 128,     /* a packed operand is a run of tiles of this many rows */
    PACK_DEPTH = 32,     /* and its depth is padded with zeros to a multiple of this */
    PACK_DEPTH_HALF = 64,
    SOLVE_ORDER = 128,  /* largest triangle of one solve launch */
    SOLVE_COLUMNS = 32, /* right-hand sides per block */
    OUTPUT_RUN = 8,     /* columns of C and D are padded to this many elements */
    SPLIT_TILES = 1024, /* most tiles that one launch splits along k */

    HOPPER_THREADS = BLOCK_THREADS + 128,
    HOPPER_SHARED_BYTES = 193 * 1024,
    HOPPER_HALF_TILE = 256, /* rows and columns of one cluster; the small tile has half the rows */
    HOPPER_HALF_CLUSTER = 2,
    HOPPER_SMALL_TILE = 64, /* for launches with too few large tiles to fill the GPU */
    HOPPER_SMALL_THREADS = 128 + 32,
    HOPPER_SMALL_SHARED_BYTES = 73 * 1024,
    HOPPER_SMALL_PER_SM = 2, /* blocks that share a multiprocessor */
    HOPPER_NARROW_COLS = 32, /* half a small tile; FP32 is packed in vectors too wide for it */
    HOPPER_NARROW_PER_SM = 3,
};

/* Each type of arguments has a list of its addresses, which are checked before a launch. */

/* What the triangle that is not stored stands for. */
enum fill { FILL_GENERAL, FILL_SYMMETRIC, FILL_HERMITIAN, FILL_TRIANGULAR, FILL_UNIT };

/* A rows x depth matrix as it arrived. Columns start on 16-byte boundaries. */
struct raw_matrix {
    device_address data;
    int32_t ld;
    int32_t rows, depth;
    uint8_t transposed; /* depth is the contiguous direction */
    uint8_t conjugate;
    uint8_t fill; /* anything but FILL_GENERAL makes this a square on the diagonal */
    uint8_t lower;
};

struct pack_args {
    struct raw_matrix source;
    device_address packed;
    int64_t tile_bytes; /* from one tile of PACK_ROWS rows to the next */
    double scale[2];    /* complex operands only */
    uint8_t right;      /* the operand whose rows are the columns of C */
    uint8_t is_complex;
};
#define pack_args_ADDRESSES .source.data = 1, .packed = 1

/* A triangular operand lets each tile skip the depth that holds only zeros. */
enum band_kind { BAND_FULL, BAND_ENDS, BAND_BEGINS };

struct band {
    int32_t offset, stride; /* tile t's depth ends or begins at offset + t * stride */
    uint8_t kind;
    uint8_t right; /* t counts columns, not rows */
};

/* D = alpha * (left * right^T + C), in real elements. With c = 0, C is not read. */
struct multiply_args {
    device_address left, right;
    int64_t tile_bytes;
    device_address c, d;
    int32_t ldc, ldd;
    int32_t rows, cols, depth;
    struct band band;
    int32_t whole_tiles; /* the tiles after these are each cut into slices along k */
    int32_t slices;
    device_address partial_sums;
    device_address counters; /* one for each split tile; zero before and after */
    double alpha;
};
#define multiply_args_ADDRESSES                                                                    \
    .left = 1, .right = 1, .c = 1, .d = 1, .partial_sums = 1, .counters = 1

/* X = inverse(triangle) * (alpha * B - X), for `count` right-hand sides. */
struct solve_args {
    struct raw_matrix triangle;
    device_address b, x;
    int32_t ldb, ldx;
    int32_t count;
    uint8_t right; /* the right-hand sides are rows of B and X, not columns */
    double alpha[2];
};
#define solve_args_ADDRESSES .triangle.data = 1, .b = 1, .x = 1

#endif
