/* Reads how far a factorisation got from the caller's memory, which is its checkpoint. */
#ifndef GPUBLAS_RESUME_H
#define GPUBLAS_RESUME_H

#include "factor.h"

/* The `info` that some finished columns on the host give. */
int64_t first_failure(const struct factor *factor, struct range cols);

/* Where the batch that holds column `end` - 1 begins. */
int64_t last_batch_begin(const struct factor *factor, int64_t end);

/* The call that factors a block of the host's matrix. */
struct lapack_call part_of_call(const struct factor *factor, enum lapack_operation operation,
                                struct matrix block);

#endif
