#include "kernel_table.h"

#include <stddef.h>

/* clang-format off */
#define APART(threads, shared_bytes) {threads, shared_bytes, BLOCKS_APART}
#define EARLY(threads, shared_bytes) {threads, shared_bytes, BLOCKS_APART, .early = true}
#define STAGED(threads, bytes) {threads, 2 * (bytes), BLOCKS_APART, .third_stage_bytes = (bytes)}
#define IN_CLUSTER(threads, shared_bytes) {threads, shared_bytes, BLOCKS_IN_CLUSTER}
#define TOGETHER(threads, shared_bytes) {threads, shared_bytes, BLOCKS_TOGETHER}
#define TENSOR_APART(threads, shared_bytes) {threads, shared_bytes, BLOCKS_APART, true}
#define TENSOR_TOGETHER(threads, shared_bytes) {threads, shared_bytes, BLOCKS_TOGETHER, true}
#define TENSOR(threads) TENSOR_APART(threads, 0)
#define ABSENT {0}
/* clang-format on */

#define KERNEL(name, args, portable, hopper)                                                       \
    [KERNEL_##                                                                                     \
        name] = {#name,    IMAGE, sizeof(struct args), &(const struct args){args##_ADDRESSES},     \
                 portable, hopper},

const struct kernel_row kernel_table[KERNEL_COUNT] = {
#define IMAGE IMAGE_MULTIPLY
#include "kernels/multiply/kernels.def"
#undef IMAGE
#define IMAGE IMAGE_LAPACK
#include "kernels/lapack/kernels.def"
#undef IMAGE
#define IMAGE IMAGE_PIVOTED
#include "kernels/pivoted/kernels.def"
#undef IMAGE
#define IMAGE IMAGE_EIGEN
#include "kernels/eigen/kernels.def"
#undef IMAGE
#define IMAGE IMAGE_SCHUR
#include "kernels/schur/kernels.def"
#undef IMAGE
#define IMAGE IMAGE_INT8
#include "kernels/int8/kernels.def"
#undef IMAGE
#define IMAGE IMAGE_VECTOR
#include "kernels/vector/kernels.def"
#undef IMAGE
#define IMAGE IMAGE_BAND
#include "kernels/band/kernels.def"
};

#undef KERNEL
#define KERNEL(name, args, ...) _Static_assert(sizeof(struct args) <= MOST_ARGS_BYTES, #name);
#include "kernels/band/kernels.def"
#include "kernels/eigen/kernels.def"
#include "kernels/int8/kernels.def"
#include "kernels/lapack/kernels.def"
#include "kernels/multiply/kernels.def"
#include "kernels/pivoted/kernels.def"
#include "kernels/schur/kernels.def"
#include "kernels/vector/kernels.def"

const struct launch_shape *kernel_shape(enum kernel kernel, enum family_id family) {
    const struct kernel_row *row = &kernel_table[kernel];
    const struct launch_shape *shape = family == FAMILY_HOPPER ? &row->hopper : &row->portable;
    bool has_units = has_fp64_tensor(family) || !shape->needs_fp64_tensor;
    return shape->threads && has_units && has_image(family, row->image) ? shape : NULL;
}
