/* Every kernel, as the rows of the kernels.def files describe it. */
#ifndef GPUBLAS_KERNEL_TABLE_H
#define GPUBLAS_KERNEL_TABLE_H

#include <stdbool.h>

#include "kernels/band/args.h"
#include "kernels/eigen/args.h"
#include "kernels/int8/args.h"
#include "kernels/lapack/args.h"
#include "kernels/pivoted/args.h"
#include "kernels/schur/args.h"
#include "kernels/vector/args.h"

enum kernel {
#define KERNEL(name, ...) KERNEL_##name,
#include "kernels/band/kernels.def"
#include "kernels/eigen/kernels.def"
#include "kernels/int8/kernels.def"
#include "kernels/lapack/kernels.def"
#include "kernels/multiply/kernels.def"
#include "kernels/pivoted/kernels.def"
#include "kernels/schur/kernels.def"
#include "kernels/vector/kernels.def"
#undef KERNEL
    KERNEL_COUNT
};

/* From the plainest to the best. The second and third are the first with INT8 and with FP64 tensor
 * cores, and have the same images and the same column of the rows. */
enum family_id { FAMILY_PORTABLE, FAMILY_INT8, FAMILY_TENSOR, FAMILY_HOPPER, FAMILY_COUNT };

static inline bool has_fp64_tensor(enum family_id family) {
    return family >= FAMILY_TENSOR;
}

/* Each kernels.def has an image of its own in each family, but they share those after the band's.
 */
enum image {
    IMAGE_MULTIPLY,
    IMAGE_LAPACK,
    IMAGE_BAND,
    IMAGE_EIGEN,
    IMAGE_PIVOTED,
    IMAGE_SCHUR,
    IMAGE_INT8,
    IMAGE_VECTOR,
    IMAGE_COUNT
};

static inline bool has_image(enum family_id family, enum image image) {
    return image != IMAGE_INT8 || family == FAMILY_INT8;
}

/* Blocks may wait for each other only if they are sure to run at the same time. */
enum blocks {
    BLOCKS_APART,
    BLOCKS_IN_CLUSTER, /* each row of the grid, of up to MOST_CLUSTER_BLOCKS, is a cluster */
    BLOCKS_TOGETHER    /* a cooperative launch: the GPU must hold the whole grid */
};

enum { MOST_CLUSTER_BLOCKS = 16, MOST_ARGS_BYTES = 256 };

/* A row writes APART, IN_CLUSTER or TOGETHER(threads, shared bytes), or ABSENT. One that needs
 * FP64 tensor cores writes TENSOR(threads), or puts TENSOR_ before APART or TOGETHER. */
struct launch_shape {
    int threads; /* zero if the family lacks the kernel */
    int shared_bytes;
    enum blocks blocks;
    bool needs_fp64_tensor;
    bool early; /* EARLY is APART, for a kernel that may start before the one ahead has ended */
    int third_stage_bytes; /* STAGED is APART with two stages, and a third where there is room */
};

static inline int shared_bytes_on(int capability, const struct launch_shape *shape) {
    return shape->shared_bytes + (capability >= 80 ? shape->third_stage_bytes : 0);
}

struct kernel_row {
    char name[32];
    enum image image;
    int args_bytes;
    const void *addresses; /* arguments that are 1 where they hold an address, and else 0 */
    struct launch_shape portable, hopper;
};

extern const struct kernel_row kernel_table[KERNEL_COUNT];

/* NULL if the family lacks the kernel. */
const struct launch_shape *kernel_shape(enum kernel kernel, enum family_id family);

#endif
