/* The reduction in one stage. Each reflector costs a pass over what is left of the matrix, but
 * little else, which suits one that is not much larger than the cache. */
#ifndef GPUBLAS_EIGEN_DIRECT_H
#define GPUBLAS_EIGEN_DIRECT_H

#include "reduced.h"

/* Columns of a block, once the matrix fits in shared memory. Fewer blocks leave room for other
 * callers. */
enum { RESIDENT_LEAST_SLOTS = 8 };

struct direct_work {
    struct matrix panels, sums, mail;
    device_address dots, shares;
};

struct direct_work arena_direct(struct arena *arena, const struct gpu_capacity *capacity,
                                struct matrix a);

void direct_reduce(struct matrix_stream *stream, const struct direct_work *work,
                   const struct reduced *r);

#endif
