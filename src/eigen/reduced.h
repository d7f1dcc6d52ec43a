/* The matrices that a reduction works on, whichever way it goes. */
#ifndef GPUBLAS_EIGEN_REDUCED_H
#define GPUBLAS_EIGEN_REDUCED_H

#include "src/matrix/matrix.h"

struct reduced {
    bool is_hermitian;   /* then A is a lower triangle, with zeros above it */
    struct matrix a;     /* it has no more columns than rows, and takes the left reflectors */
    struct matrix right; /* takes the right ones */
    struct matrix tau;   /* a column for each side */
    struct matrix bands; /* doubles: the diagonal, and the one beside it with a zero at its end */
};

/* Kernels read whole runs of rows, so these must be finite. */
static inline struct matrix with_padding(struct matrix a) {
    a.rows = round_up(a.rows, REDUCTION_ROW_RUN);
    return a;
}

#endif
