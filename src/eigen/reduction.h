/* A = Q * T * Q^H with T real and tridiagonal, or A = Q * B * P^H with B real and upper bidiagonal.
 */
#ifndef GPUBLAS_EIGEN_REDUCTION_H
#define GPUBLAS_EIGEN_REDUCTION_H

#include "src/lapack/householder.h"

struct reduction {
    bool is_hermitian;   /* then A is a lower triangle, with zeros above it */
    struct matrix a;     /* it has no more columns than rows, and must have been normalised */
    struct matrix bands; /* doubles: the diagonal, and the one beside it with a zero at its end */
    struct matrix right, tau, panels, sums;
    device_address dots, shares;
};

struct reduction arena_reduction(struct arena *arena, const struct gpu_capacity *capacity,
                                 enum element_type type, int64_t rows, int64_t cols,
                                 bool is_hermitian);

/* Must come before A is written. A Hermitian A becomes zero. */
void reduction_clear(struct matrix_stream *stream, const struct reduction *reduction);

void reduction_run(struct matrix_stream *stream, const struct reduction *reduction);

/* Of Q or P. They act on the last rows, and leave the first alone if they have one fewer. */
struct reflectors reduction_reflectors(const struct reduction *reduction, int side);

#endif
