/* The BLAS's error handlers, xerbla_ and cblas_xerbla. */
#ifndef GPUBLAS_XERBLA_H
#define GPUBLAS_XERBLA_H

#include "replay.h"
#include "symbols.h"

/* Passes a call of one to the caller's own. */
void forward_to_handler(const struct symbol *symbol, struct frame *frame,
                        const struct binding *binding);

/* Reports an invalid argument of a routine that the CPU BLAS lacks. */
void reject_argument(const struct routine *routine, int64_t position);

#endif
