#include "family.h"

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n.balign 64\n" #symbol ": .incbin \"" file "\"\n.popsection");   \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT: a declarator */

EMBED(portable_image, "kernels/portable.fatbin");
EMBED(hopper_image, "kernels/hopper.fatbin");

#define KERNEL_NAME(name) #name,
const char kernel_names[KERNEL_COUNT][16] = {KERNEL_LIST(KERNEL_NAME)};

const struct type_kernels type_kernels[TYPE_COUNT] = {
    [TYPE_S] = {KERNEL_pack_s, KERNEL_multiply_s, KERNEL_solve_s, PACK_DEPTH},
    [TYPE_D] = {KERNEL_pack_d, KERNEL_multiply_d, KERNEL_solve_d, PACK_DEPTH},
    [TYPE_C] = {KERNEL_pack_s, KERNEL_multiply_s, KERNEL_solve_c, PACK_DEPTH},
    [TYPE_Z] = {KERNEL_pack_d, KERNEL_multiply_d, KERNEL_solve_z, PACK_DEPTH},
    [TYPE_H] = {KERNEL_pack_h, KERNEL_multiply_sh, KERNEL_COUNT, PACK_DEPTH_HALF},
    [TYPE_SH] = {KERNEL_pack_h, KERNEL_multiply_sh, KERNEL_COUNT, PACK_DEPTH_HALF},
    [TYPE_SB] = {KERNEL_pack_b, KERNEL_multiply_sb, KERNEL_COUNT, PACK_DEPTH_HALF},
};

const struct family portable_family = {
    .name = "portable",
    .image = portable_image,
    .threads = BLOCK_THREADS,
    .shapes =
        {
            [PRECISION_SINGLE] = {PACK_ROWS, 1, 2, 4, 4, 12, 70},
            [PRECISION_DOUBLE] = {PACK_ROWS, 1, 1, 8, 8, 12, 70},
            [PRECISION_HALF] = {PACK_ROWS, 1, 1, 2, 4, 64, 100},
        },
};

const struct family hopper_family = {
    .name = "hopper",
    .image = hopper_image,
    .threads = HOPPER_THREADS,
    .shared_bytes = HOPPER_SHARED_BYTES,
    .persistent = true,
    .shapes =
        {
            [PRECISION_SINGLE] = {PACK_ROWS, 1, 1, 4, 8, 32, 90},
            [PRECISION_DOUBLE] = {PACK_ROWS, 1, 1, 8, 8, 32, 160},
            [PRECISION_HALF] = {HOPPER_HALF_TILE, HOPPER_HALF_CLUSTER, 1, 2, 4, 256, 900},
        },
};

enum precision type_precision(enum element_type type) {
    int64_t bytes = type_sizes[type].input / type_sizes[type].parts;
    return bytes == 2 ? PRECISION_HALF : bytes == 4 ? PRECISION_SINGLE : PRECISION_DOUBLE;
}
