/* What host code shares with the kernels that make FP64 products on INT8 tensor cores.
 *
 * Each row of a packed operand is scaled by a power of two and rounded to integers. Those are
 * multiplied exactly, modulo 16 numbers, and the Chinese remainder theorem gives the product. One
 * more product, of magnitudes, proves that the rounding did no harm. */
#ifndef GPUBLAS_INT8_ARGS_H
#define GPUBLAS_INT8_ARGS_H

#include "../kernels.h"

enum {
    MODULI = 16,
    MAGNITUDE_PLANE = MODULI, /* a plane has one byte for each element */
    PLANES,
    INT8_STEP = 64,         /* planes are padded with zeros to a multiple of this depth */
    INT8_DEEPEST = 1 << 16, /* so that sums stay within 2^30 */
    INT8_TILE_ROWS = 2 * PACK_ROWS,
    INT8_TILE_COLS = PACK_ROWS,
    INT8_STAGE_BYTES = (INT8_TILE_ROWS + INT8_TILE_COLS) * INT8_STEP,
    MEASURED_ROWS = 8, /* by one block */

    /* A patch is one warp's share of a tile. It is proved, or left to FP64, as a whole. */
    PATCH = SMALL_TILE,
    TILE_PATCHES = INT8_TILE_ROWS * INT8_TILE_COLS / (PATCH * PATCH),
    TILE_RESIDUE_BYTES = INT8_TILE_ROWS * INT8_TILE_COLS * MODULI,
};

enum patch_state { PATCH_NOT_WANTED, PATCH_PROVED, PATCH_UNPROVED };

/* A row stands for its integers times 2^exponent. The floats are in units of those integers. */
struct row_scale {
    float sum;   /* at least the sum of magnitudes */
    float slack; /* at most sqrt(elements that are not zero) - 1 */
    int32_t exponent;
    int16_t magnitude_shift; /* the bits that the plane of magnitudes drops */
    int16_t is_rounded;
};

/* A converted tile has the scales of PACK_ROWS rows, and then the planes. */
HOST_AND_DEVICE int64_t plane_offset(int32_t plane, int32_t depth) {
    int64_t padded = (depth + INT8_STEP - 1) & -INT8_STEP;
    return PACK_ROWS * ((int64_t)sizeof(struct row_scale) + plane * padded);
}

/* Nothing outside the band is read. */
struct convert_job {
    device_address packed, converted;
    struct band band;
};

/* The first job is of the left operand, and the second of the right. Either may have no tiles. */
struct convert_args {
    struct convert_job jobs[2];
    int64_t packed_tile_bytes, converted_tile_bytes;
    int32_t first_tiles, depth;
};
#define convert_args_ADDRESSES                                                                     \
    .jobs = {{.packed = 1, .converted = 1}, {.packed = 1, .converted = 1}}

struct int8_args {
    struct multiply_args product; /* as the small FP64 tiles would compute it */
    device_address converted[2];
    int64_t converted_tile_bytes;
    device_address outcomes; /* a byte for each patch */
    device_address residues; /* of the product, for the tiles of one launch */
    struct band band;        /* for tiles of PACK_ROWS */
    int32_t first_tile;
    float unit_roundoff;
    uint8_t updates;
};
#define int8_args_ADDRESSES                                                                        \
    .product = {multiply_args_ADDRESSES}, .converted = {1, 1}, .outcomes = 1, .residues = 1

/* A triangle is covered with squares: of one tile if complex, and else of two side by side. */
HOST_AND_DEVICE int32_t int8_square_tiles(const struct multiply_args *product) {
    return is_triangular(product->mask) && !product->is_complex ? 2 : 1;
}

HOST_AND_DEVICE int32_t int8_squares_down(const struct multiply_args *product) {
    return (product->rows - 1) / INT8_TILE_ROWS + 1;
}

HOST_AND_DEVICE int32_t int8_squares_across(const struct multiply_args *product) {
    return (product->cols - 1) / INT8_TILE_COLS / int8_square_tiles(product) + 1;
}

HOST_AND_DEVICE int32_t int8_tiles(const struct multiply_args *product) {
    int32_t down = int8_squares_down(product), across = int8_squares_across(product);
    if (!is_triangular(product->mask))
        return down * across;
    return int8_square_tiles(product) *
           (down < across ? triangle_squares(across, down) : triangle_squares(down, across));
}

#endif
