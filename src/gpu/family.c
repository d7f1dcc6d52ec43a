#include "family.h"

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n.balign 64\n" #symbol ": .incbin \"" file "\"\n.popsection");   \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT: a declarator */

EMBED(portable_image, "kernels/portable.fatbin");
EMBED(hopper_image, "kernels/hopper.fatbin");

#define KERNEL_NAME(name) #name,
const char kernel_names[KERNEL_COUNT][20] = {KERNEL_LIST(KERNEL_NAME)
                                                 HOPPER_KERNEL_LIST(KERNEL_NAME)};

#define SINGLE_PRECISION(type)                                                                     \
    { KERNEL_pack_s, {KERNEL_multiply_s, KERNEL_multiply_small_s}, KERNEL_solve_##type, PACK_DEPTH }
#define DOUBLE_PRECISION(type)                                                                     \
    {                                                                                              \
        KERNEL_pack_d, {KERNEL_multiply_d, KERNEL_multiply_small_d, KERNEL_multiply_narrow_d},     \
            KERNEL_solve_##type, PACK_DEPTH                                                        \
    }
#define HALF_PRECISION(format)                                                                     \
    KERNEL_pack_##format, {KERNEL_multiply_s##format, KERNEL_multiply_small_s##format},            \
        .pack_depth = PACK_DEPTH_HALF

const struct type_kernels type_kernels[TYPE_COUNT] = {
    [TYPE_S] = SINGLE_PRECISION(s),
    [TYPE_D] = DOUBLE_PRECISION(d),
    [TYPE_C] = SINGLE_PRECISION(c),
    [TYPE_Z] = DOUBLE_PRECISION(z),
    [TYPE_H] = {HALF_PRECISION(h),
                .multiply_to_half = {KERNEL_multiply_h, KERNEL_multiply_small_h}},
    [TYPE_SH] = {HALF_PRECISION(h)},
    [TYPE_SB] = {HALF_PRECISION(b)},
};

#define PORTABLE {PACK_ROWS, PACK_ROWS}, 1, BLOCK_THREADS, 0, false

const struct kernel_family portable_family = {
    .name = "portable",
    .image = portable_image,
    .kernels = KERNEL_multiply_small_s,
    .shapes[PRECISION_SINGLE] = {{PORTABLE, 2, 4, 4, .tile_cost = 12, .efficiency = 70}},
    .shapes[PRECISION_DOUBLE] = {{PORTABLE, 1, 8, 8, .tile_cost = 12, .efficiency = 70}},
    .shapes[PRECISION_HALF] = {{PORTABLE, 1, 2, 4, .tile_cost = 64, .efficiency = 200}},
};

#define PERSISTENT HOPPER_THREADS, HOPPER_SHARED_BYTES, true, 1
#define LARGE {PACK_ROWS, PACK_ROWS}, 1, PERSISTENT
#define CLUSTERED(rows) {rows, HOPPER_HALF_TILE}, HOPPER_HALF_CLUSTER, PERSISTENT
#define SHARING_SM(cols, per_sm)                                                                   \
    {HOPPER_SMALL_TILE, cols}, 1, HOPPER_SMALL_THREADS, HOPPER_SMALL_SHARED_BYTES, false, per_sm
#define SMALL SHARING_SM(HOPPER_SMALL_TILE, HOPPER_SMALL_PER_SM)
#define NARROW SHARING_SM(HOPPER_NARROW_COLS, HOPPER_NARROW_PER_SM)

const struct kernel_family hopper_family = {
    .name = "hopper",
    .image = hopper_image,
    .kernels = KERNEL_COUNT,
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

enum precision type_precision(enum element_type type) {
    int64_t bytes = type_sizes[type].input / type_sizes[type].parts;
    return bytes == 2 ? PRECISION_HALF : bytes == 4 ? PRECISION_SINGLE : PRECISION_DOUBLE;
}
