#include "task.h"

#include "backup.h"
#include "src/base/finite.h"
#include "src/route/route.h"

/* The start of a lapack_task, which is all that lies on the stack. */
struct head {
    struct task task;
    const struct lapack_kind *algorithm;
    struct lapack_call *call;
};
_Static_assert(sizeof(struct head) == offsetof(struct lapack_task, capacity), "they start alike");

static void work(const struct task *base, struct cost *cost) {
    const struct head *task = (const struct head *)base;
    task->algorithm->work(task->call, cost);
}

static enum reason screen(struct task *base) {
    const struct head *task = (const struct head *)base;
    return task->algorithm->screen ? task->algorithm->screen(task->call) : REASON_NONE;
}

static int inputs(const struct task *base, struct matrix list[MOST_KEPT_INPUTS]) {
    const struct head *task = (const struct head *)base;
    if (!task->algorithm->only_reads_a)
        return 0;
    list[0] = lapack_takes(task->call, ARG_UPLO) ? named_half(task->call, host_a(task->call))
                                                 : host_a(task->call);
    return 1;
}

static int64_t plan(struct task *base, struct gpu_capacity capacity) {
    struct lapack_task *task = (struct lapack_task *)base;
    task->capacity = capacity;
    task->arena = (struct arena){0};
    return task->algorithm->plan(task) && task->arena.used <= capacity.memory ? task->arena.used
                                                                              : 0;
}

static enum reason run(struct task *base, struct queue *queue) {
    struct lapack_task *task = (struct lapack_task *)base;
    struct matrix_stream *streams[] = {[STREAM_UP] = &task->up,
                                       [STREAM_RUN] = &task->run,
                                       [STREAM_URGENT] = &task->urgent,
                                       [STREAM_DOWN] = &task->down};
    for (enum stream id = 0; id < STREAM_COUNT; id++)
        *streams[id] = matrix_stream(queue, id, &task->capacity, (struct scratch){0});
    task->up.finite_only = true;
    task->arena = (struct arena){queue_workspace(queue).memory};
    task->algorithm->plan(task);
    enum reason reason = task->algorithm->run(task);
    task->is_submitted = reason == REASON_NONE;
    return reason;
}

static bool finish(struct task *base, const struct progress *progress) {
    struct lapack_task *task = (struct lapack_task *)base;
    const struct lapack_kind *algorithm = task->algorithm;
    bool computed =
        algorithm->finish ? algorithm->finish(task, progress) : task_is_complete(task, progress);
    if (!computed)
        backups_restore(task, progress);
    else if (task->call->info == 0 && !algorithm->is_quiet)
        base->exceptions = (int)exceptions_from_finite(progress->findings);
    return computed;
}

bool task_is_finite(struct lapack_task *task, const struct progress *progress) {
    return task_is_complete(task, progress) && !(progress->findings & (HAS_INFINITY | HAS_NAN));
}

void task_supply(struct lapack_task *task, const void *host, device_address device, int64_t bytes) {
    matrix_upload_bytes(&task->up, host, device, bytes);
    matrix_follow(&task->run, &task->up);
}

void task_request(struct lapack_task *task, device_address device, void *host, int64_t bytes) {
    memset(host, 0, (size_t)bytes);
    matrix_follow(&task->down, &task->run);
    matrix_download_bytes(&task->down, device, host, bytes);
}

bool task_fetch(struct lapack_task *task, device_address device, void *host, int64_t bytes) {
    task_request(task, device, host, bytes);
    return matrix_host_wait(&task->down, matrix_mark(&task->down));
}

struct outcome route_as(const struct lapack_kind *algorithm, const char *name,
                        struct lapack_call *call, struct blas *blas) {
    static const struct task_kind kind = {plan, run, finish, screen, inputs};
    if (algorithm->route)
        return algorithm->route(name, call, blas);
    struct head head = {{&kind, name, blas, work, .empty = !call->m || !call->n,
                         .cpu_rewrites_inputs = algorithm->cpu_rewrites_a,
                         .head_bytes = sizeof head, .whole_bytes = algorithm->task_bytes},
                        algorithm,
                        call};
    call->info = 0;
    return route(&head.task);
}
