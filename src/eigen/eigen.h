/* Symmetric eigenproblems and the SVD. Both reduce the matrix to two bands, solve those by divide
 * and conquer, and transform the vectors back, all on the device. */
#ifndef GPUBLAS_EIGEN_H
#define GPUBLAS_EIGEN_H

#include "src/lapack/call.h"

/* syev, syevd, syevr, sygv, sygvd, gesvd, gesdd and gelsd. */
extern const struct lapack_kind spectral_kind;

#endif
