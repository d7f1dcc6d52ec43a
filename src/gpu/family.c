#include "family.h"

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n.balign 64\n" #symbol ": .incbin \"" file "\"\n.popsection");   \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT: a declarator */

EMBED(portable_image, "kernels/portable.fatbin");
EMBED(hopper_image, "kernels/hopper.fatbin");
EMBED(portable_lapack_image, "kernels/lapack/portable.fatbin");
EMBED(hopper_lapack_image, "kernels/lapack/hopper.fatbin");
EMBED(eigen_image, "kernels/eigen/portable.fatbin");

#define SINGLE_TILES(verb)                                                                         \
    { KERNEL_##verb##_s, KERNEL_##verb##_small_s }
#define DOUBLE_TILES(verb)                                                                         \
    { KERNEL_##verb##_d, KERNEL_##verb##_small_d, KERNEL_##verb##_narrow_d }
#define SINGLE_PRECISION KERNEL_pack_s, SINGLE_TILES(multiply), SINGLE_TILES(update)
#define DOUBLE_PRECISION KERNEL_pack_d, DOUBLE_TILES(multiply), DOUBLE_TILES(update)
#define ELEMENTS(type, bytes)                                                                      \
    KERNEL_solve_##type, KERNEL_copy_##type, KERNEL_swap_##bytes, PACK_DEPTH
#define HALF_PRECISION(format)                                                                     \
    KERNEL_pack_##format, {KERNEL_multiply_s##format, KERNEL_multiply_small_s##format},            \
        .pack_depth = PACK_DEPTH_HALF

const struct type_kernels type_kernels[TYPE_COUNT] = {
    [TYPE_S] = {SINGLE_PRECISION, ELEMENTS(s, 4)},
    [TYPE_D] = {DOUBLE_PRECISION, ELEMENTS(d, 8)},
    [TYPE_C] = {SINGLE_PRECISION, ELEMENTS(c, 8)},
    [TYPE_Z] = {DOUBLE_PRECISION, ELEMENTS(z, 16)},
    [TYPE_H] = {HALF_PRECISION(h),
                .multiply_to_half = {KERNEL_multiply_h, KERNEL_multiply_small_h}},
    [TYPE_SH] = {HALF_PRECISION(h)},
    [TYPE_SB] = {HALF_PRECISION(b)},
};

#define PORTABLE {PACK_ROWS, PACK_ROWS}, 1, false

const struct kernel_family portable_family = {
    .name = "portable",
    .id = FAMILY_PORTABLE,
    .images = {portable_image, portable_lapack_image, eigen_image},
    .shapes[PRECISION_SINGLE] = {{PORTABLE, 2, 4, 4, .tile_cost = 12, .efficiency = 70}},
    .shapes[PRECISION_DOUBLE] = {{PORTABLE, 1, 8, 8, .tile_cost = 12, .efficiency = 70}},
    .shapes[PRECISION_HALF] = {{PORTABLE, 1, 2, 4, .tile_cost = 64, .efficiency = 200}},
};

#define PERSISTENT true, 1
#define LARGE {PACK_ROWS, PACK_ROWS}, 1, PERSISTENT
#define CLUSTERED(rows) {rows, HOPPER_HALF_TILE}, HOPPER_HALF_CLUSTER, PERSISTENT
#define SHARING_SM(cols, per_sm) {HOPPER_SMALL_TILE, cols}, 1, false, per_sm
#define SMALL SHARING_SM(HOPPER_SMALL_TILE, HOPPER_SMALL_PER_SM)
#define NARROW SHARING_SM(HOPPER_NARROW_COLS, HOPPER_NARROW_PER_SM)

const struct kernel_family hopper_family = {
    .name = "hopper",
    .id = FAMILY_HOPPER,
    .images = {hopper_image, hopper_lapack_image, eigen_image},
    .shapes[PRECISION_SINGLE] = {{LARGE, 4, 8, .tile_cost = 48, .efficiency = 90},
                                 {SMALL, 4, 8, .tile_cost = 48, .efficiency = 85}},
    .shapes[PRECISION_DOUBLE] = {{LARGE, 8, 8, .tile_cost = 48, .efficiency = 165},
                                 {SMALL, 8, 8, .tile_cost = 80, .efficiency = 150},
                                 {NARROW, 8, 8, .tile_cost = 96, .efficiency = 143}},
    .shapes[PRECISION_HALF] = {{CLUSTERED(HOPPER_HALF_TILE), 2, 4, .tile_cost = 384,
                                .efficiency = 900},
                               {CLUSTERED(HOPPER_HALF_TILE / 2), 2, 4, .tile_cost = 448,
                                .efficiency = 780}},
};
