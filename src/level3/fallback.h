/* Computes any product with the CPU BLAS's gemm and trsm alone. It serves the routines that the
 * program's BLAS lacks, and finishes what a failed GPU left undone. */
#ifndef GPUBLAS_FALLBACK_H
#define GPUBLAS_FALLBACK_H

#include "batch.h"
#include "src/cpu/blas.h"

/* For an in-place routine, the blocks that product_descends puts first must be done already. */
void fallback_block(const struct product *product, const struct range block[2], struct blas *blas);
void fallback_group(const struct product_group *group, struct blas *blas);

#endif
