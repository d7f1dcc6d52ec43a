/* What host code and the LAPACK kernels share: sizes and arguments. */
#ifndef GPUBLAS_LAPACK_ARGS_H
#define GPUBLAS_LAPACK_ARGS_H

#include "../kernels.h"

#endif
