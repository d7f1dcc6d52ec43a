#include "call.h"

#include <alloca.h>

#include "src/route/route.h"

struct outcome route_as(const struct lapack_kind *row, const char *name, struct lapack_call *call,
                        struct blas *blas) {
    struct lapack_task *task = memset(alloca(row->task_bytes), 0, row->task_bytes);
    *task = (struct lapack_task){{&row->kind, name, blas, .empty = !call->m || !call->n}, call};
    call->info = 0;
    struct outcome outcome = route(&task->task);
    if (row->release)
        row->release(&task->task);
    return outcome;
}
