/* A GPU raises no floating-point exception. When its product holds an Inf or a NaN, this works out
 * from the inputs which ones a CPU would have raised: overflow where finite numbers led to it, and
 * invalid where a NaN came from no other NaN. */
#ifndef GPUBLAS_EXCEPTIONS_H
#define GPUBLAS_EXCEPTIONS_H

#include "src/base/product.h"
#include "src/cpu/blas.h"

/* Starts as {blas, findings}, with the bits that the merges returned. */
struct inquiry {
    struct blas *blas;
    unsigned findings;
    unsigned raised, in_inputs;
    int recomputed;
    const char *member;   /* the C that the rest is about */
    uint16_t *in_rows[2]; /* finite.h's bits, for each row of each side */
    bool all_nan;         /* every entry has a NaN among its inputs */
};

/* For a block that the GPU has written. An in-place routine's B must have been finite. */
void inquire(struct inquiry *inquiry, const struct product *product, const struct range block[2]);

/* Returns the exceptions, as fenv.h's bits. */
unsigned inquiry_close(struct inquiry *inquiry);

#endif
