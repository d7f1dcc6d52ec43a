/* The kernel families: their embedded images, and how each one's kernels are launched. */
#ifndef GPUBLAS_FAMILY_H
#define GPUBLAS_FAMILY_H

#include "src/base/product.h"

#define KERNEL_ID(name) KERNEL_##name,
enum kernel { KERNEL_LIST(KERNEL_ID) HOPPER_KERNEL_LIST(KERNEL_ID) KERNEL_COUNT };
#undef KERNEL_ID

extern const char kernel_names[KERNEL_COUNT][20];

enum tile_size { TILE_LARGE, TILE_SMALL, TILE_NARROW, TILE_SIZE_COUNT };

struct type_kernels {
    enum kernel pack, multiply[TILE_SIZE_COUNT], solve;
    int pack_depth;
    enum kernel multiply_to_half[TILE_SIZE_COUNT]; /* hgemm alone has these */
};

/* `multiply` writes elements of type_sizes[].sum bytes. */
extern const struct type_kernels type_kernels[TYPE_COUNT];

struct multiply_shape {
    int tile[2]; /* rows and columns of C in one unit of work */
    int cluster; /* blocks that share it */
    int threads, shared_bytes;
    bool persistent;   /* blocks loop over the work, so the grid is no larger than the GPU */
    int blocks_per_sm; /* blocks that it takes to keep a multiprocessor busy */
    int packed_size, sum_size; /* bytes of a real element */
    int tile_cost;             /* the depth that takes as long as writing out a tile */
    int efficiency;            /* sustained speed, in percent of the FP32 (or FP64) units' peak */
};

static inline int64_t tile_area(const struct multiply_shape *shape) {
    return (int64_t)shape->tile[LEFT] * shape->tile[RIGHT];
}

enum precision { PRECISION_SINGLE, PRECISION_DOUBLE, PRECISION_HALF, PRECISION_COUNT };

struct kernel_family {
    const char *name;
    const char *image;
    int kernels; /* how many of enum kernel it has */
    struct multiply_shape shapes[PRECISION_COUNT][TILE_SIZE_COUNT]; /* zero if it has none */
};

extern const struct kernel_family portable_family, hopper_family;

enum precision type_precision(enum element_type type);

#endif
