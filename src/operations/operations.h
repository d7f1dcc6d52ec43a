/* Routes a LAPACK call by its operation. */
#ifndef GPUBLAS_OPERATIONS_H
#define GPUBLAS_OPERATIONS_H

#include "src/lapack/call.h"

/* `blas` is the library that the caller would have reached without us. */
struct outcome route_lapack(const char *name, struct lapack_call *call, struct blas *blas);

/* The modelled gain from the GPU, which may be negative. Of the call it reads no array. */
double lapack_seconds_saved(const struct lapack_call *call, const struct cpu_speed *cpu,
                            const struct gpu_speed *gpu, int64_t memory);

#endif
