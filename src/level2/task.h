/* Products and solves with one vector, which gain only if the matrix is kept on the device. */
#ifndef GPUBLAS_LEVEL2_TASK_H
#define GPUBLAS_LEVEL2_TASK_H

#include "src/base/product.h"
#include "src/route/task.h"

/* y = alpha * A * x + beta * y, or y = inverse(A) * x. With a triangle, x is y. The vectors are
 * transposed rows, whose `ld` is their increment. */
struct vector_call {
    struct matrix a, x, y;
    double alpha[2], beta[2];
    bool solves;
    uintptr_t caller; /* as in a task */
};

static inline struct matrix host_vector(enum element_type type, const char *first, int64_t count,
                                        int64_t increment) {
    return transposed(host_matrix(type, first, 1, count, increment));
}

/* False unless the product of two general matrices is one of those. */
bool vector_call_of(const struct product *product, struct vector_call *call);

double vector_call_flops(const struct vector_call *call);

struct outcome route_vector_call(const char *name, const struct vector_call *call,
                                 struct blas *blas);

#endif
