/* Routes a LAPACK call by its operation. */
#ifndef GPUBLAS_LAPACK_CALL_H
#define GPUBLAS_LAPACK_CALL_H

#include "src/base/lapack_call.h"
#include "src/route/task.h"

/* `blas` is the library that the caller would have reached without us. */
struct outcome route_lapack(const char *name, struct lapack_call *call, struct blas *blas);

/* The modelled gain from the GPU, which may be negative. Of the call it reads no array. */
double lapack_seconds_saved(const struct lapack_call *call, const struct cpu_speed *cpu,
                            const struct gpu_speed *gpu, int64_t memory);

/* An operation puts this first in a struct of its own, whose rest starts as zeros. Its models read
 * nothing of that rest. */
struct lapack_task {
    struct task task;
    struct lapack_call *call;
};

struct lapack_kind {
    struct task_kind kind;
    size_t task_bytes;
};

#endif
