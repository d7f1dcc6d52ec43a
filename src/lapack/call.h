/* Routes a LAPACK call by its operation. */
#ifndef GPUBLAS_LAPACK_CALL_H
#define GPUBLAS_LAPACK_CALL_H

#include "src/base/lapack_call.h"
#include "src/route/task.h"

/* `blas` is the library that the caller would have reached without us. */
struct outcome route_lapack(const char *name, struct lapack_call *call, struct blas *blas);

#endif
