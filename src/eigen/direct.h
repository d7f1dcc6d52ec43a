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

/* Until the rest fits in shared memory. Returns how many columns are finished. */
int64_t direct_reduce_panels(struct matrix_stream *stream, const struct direct_work *work,
                             const struct reduced *r);
void direct_reduce_rest(struct matrix_stream *stream, const struct direct_work *work,
                        const struct reduced *r, int64_t corner);

static inline void direct_reduce(struct matrix_stream *stream, const struct direct_work *work,
                                 const struct reduced *r) {
    direct_reduce_rest(stream, work, r, direct_reduce_panels(stream, work, r));
}

#endif
