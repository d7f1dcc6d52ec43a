/* Copies that transpose a large matrix, a row at a time. NumPy does that before and after every
 * LAPACK call, and on one core it takes many times longer than the call does on a GPU. */
#ifndef GPUBLAS_COPY_H
#define GPUBLAS_COPY_H

#include "src/cpu/blas.h"

/* Shorter rows are over before other threads could hear of them. */
enum { LEAST_SHARED_COPY = 1500 };

struct strided_copy {
    const char *from;
    char *to;
    int64_t count, element_bytes;
    int64_t from_step, to_step; /* in elements */
};

/* Returns false if the copy is the caller's to make. */
bool share_copy(const struct strided_copy *copy, const struct blas *blas);

#endif
