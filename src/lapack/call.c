#include "call.h"

/* An operation puts the task first in a struct of its own, gives it a kind, and routes it. */
static struct outcome (*const operations[LAPACK_OPERATION_COUNT])(struct task,
                                                                  struct lapack_call *) = {0};

struct outcome route_lapack(const char *name, struct lapack_call *call, struct blas *blas) {
    if (!operations[call->operation])
        return (struct outcome){REASON_SMALL, false};
    call->info = 0;
    struct task task = {.name = name, .blas = blas, .empty = call->m == 0 || call->n == 0};
    return operations[call->operation](task, call);
}
