/* What every LAPACK routine's task has: the call, device memory, streams, and copies of its inputs.
 */
#ifndef GPUBLAS_LAPACK_TASK_H
#define GPUBLAS_LAPACK_TASK_H

#include "src/base/lapack_rows.h"
#include "src/matrix/matrix.h"
#include "src/route/task.h"

static inline struct matrix host_a(const struct lapack_call *call) {
    return host_matrix(call->type, call->a, call->m, call->n, call->lda);
}

static inline struct matrix named_half(const struct lapack_call *call, struct matrix a) {
    return call->lower ? lower_of(a) : upper_of(a);
}

/* An algorithm puts this first in a struct of its own, whose rest starts as zeros. */
struct lapack_task {
    struct task task;
    const struct lapack_kind *algorithm;
    struct lapack_call *call;

    struct gpu_capacity capacity;
    struct arena arena;
    struct matrix_stream up, run, urgent, down; /* uploads start out finite_only */
    struct backup *backups;
    struct matrix spare; /* from backup_plan */
    bool is_submitted;   /* `run` did not decline */
};

/* States a call's work for the cost formula, from its sizes and flags alone. */
typedef void lapack_work(const struct lapack_call *call, struct cost *cost);

/* An algorithm. Only the first four are required. */
struct lapack_kind {
    size_t task_bytes;
    lapack_work *work;

    /* Takes device memory from the arena, and gives the kernel streams their scratch. False if it
     * cannot fit the capacity. It runs at address 0 to measure, and again before `run`. */
    bool (*plan)(struct lapack_task *task);

    /* As in struct task_kind. It may decline after writing, if it has backups. */
    enum reason (*run)(struct lapack_task *task);

    /* Does on the CPU what is left, and sets `info`. If it returns false, the backups are put back
     * and the call is forwarded. Without one, that happens unless task_is_complete. */
    bool (*finish)(struct lapack_task *task, const struct progress *progress);

    /* As in struct task_kind. */
    enum reason (*screen)(const struct lapack_call *call);

    bool is_quiet;       /* a result that is not finite raises no exception */
    bool only_reads_a;   /* so it may be kept on the device: see struct kept */
    bool cpu_rewrites_a; /* as cpu_rewrites_inputs in struct task */

    /* If there is one, it takes the call, and only `work` is needed besides. */
    struct outcome (*route)(const char *name, struct lapack_call *call, struct blas *blas);
};

static inline bool task_is_complete(const struct lapack_task *task,
                                    const struct progress *progress) {
    return task->is_submitted && !progress->failed;
}

/* For a plan: the kept copy of an input that is only read, or else room for it. */
static inline struct matrix task_input(struct lapack_task *task, struct matrix host) {
    return is_kept(&task->task.kept, host) ? kept_view(&task->task.kept, host)
                                           : arena_like(&task->arena, host);
}

static inline void task_upload_input(struct lapack_task *task, struct matrix host,
                                     struct matrix device) {
    if (!is_kept(&task->task.kept, host))
        matrix_upload(&task->up, host, device);
}

/* Sends a result of all that `run` has been given so far. */
static inline void task_send(struct lapack_task *task, struct matrix device, struct matrix host) {
    matrix_follow(&task->down, &task->run);
    matrix_download(&task->down, device, host);
}

/* A `finish` that also leaves a result with an Inf or a NaN to the program's LAPACK. */
bool task_is_finite(struct lapack_task *task, const struct progress *progress);

/* Uploads a list for the next steps of `run`. It must stay until the task ends. */
void task_supply(struct lapack_task *task, const void *host, device_address device, int64_t bytes);

/* Asks for a list that `run` makes. It is zeros until it arrives. */
void task_request(struct lapack_task *task, device_address device, void *host, int64_t bytes);

/* The same, and waits for all requests. False if the GPU has failed. */
bool task_fetch(struct lapack_task *task, device_address device, void *host, int64_t bytes);

struct outcome route_as(const struct lapack_kind *algorithm, const char *name,
                        struct lapack_call *call, struct blas *blas);

#endif
