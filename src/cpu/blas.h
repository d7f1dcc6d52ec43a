/* Calls that gpublas itself makes to a CPU BLAS. */
#ifndef GPUBLAS_BLAS_H
#define GPUBLAS_BLAS_H

#include "src/base/product.h"

struct blas {
    void *library;              /* or NULL: then one is found when it is needed */
    int (*count_threads)(void); /* or NULL */
    struct {
        _Atomic(void *) fortran, cblas;
    } routines[2][TYPE_Z + 1]; /* gemm and trsm, by type */
};

void blas_init(struct blas *blas, void *library);

/* General operands whose sizes fit in 32 bits. The 16-bit types stand for FP32 here. */
void blas_gemm(struct blas *blas, const struct product *product);

/* Solves in place in product->c, with a non-unit triangle on `side`. */
void blas_trsm(struct blas *blas, const struct product *product, int side,
               const struct operand *triangle);

/* Writes a scalar as one element of a type from TYPE_S to TYPE_Z. */
void blas_store_scalar(enum element_type type, const double value[2], void *element);

#endif
