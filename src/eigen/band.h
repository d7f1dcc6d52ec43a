/* The first of two stages: QR factorisations of panels leave a band, and nearly all the work is in
 * multiplies. */
#ifndef GPUBLAS_EIGEN_BAND_H
#define GPUBLAS_EIGEN_BAND_H

#include "reduced.h"
#include "src/lapack/householder.h"

static inline int64_t band_width(enum element_type type) {
    return BAND_NUMBERS / type_sizes[type].parts;
}

struct band_work {
    struct householder_work householder;
    struct matrix panels; /* a few of the band's width, whose rows are numbered as A's are */
    struct matrix small;
    device_address slices;
};

struct band_work arena_band(struct arena *arena, const struct gpu_capacity *capacity,
                            struct matrix a);

/* A Hermitian A keeps its band under the diagonal. Any other keeps it above, but what lies beyond
 * the diagonal blocks goes to `right`, as its adjoint. */
void band_reduce(struct matrix_stream *run, struct matrix_stream *beside,
                 const struct band_work *work, const struct reduced *r);

#endif
