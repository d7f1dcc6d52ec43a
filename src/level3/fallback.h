/* Computes any product with the CPU BLAS's gemm, trmm and trsm alone. It serves the routines that
 * the program's BLAS lacks, and finishes what the GPU left undone. Like a BLAS, it raises
 * floating-point exceptions. */
#ifndef GPUBLAS_FALLBACK_H
#define GPUBLAS_FALLBACK_H

#include "batch.h"
#include "src/cpu/blas.h"

/* For an in-place routine, the blocks that product_descends puts first must be done already. */
void fallback_block(const struct product *product, const struct range block[2], struct blas *blas);
void fallback_group(const struct product_group *group, struct blas *blas);

#endif
