/* A solver's task is too large for a small stack. It gets pages of its own, but only once the
 * models have sent the call to the GPU. */
#include "eigen.h"

#include <sys/mman.h>

#include "cost.h"
#include "task.h"

struct spectral_task {
    struct lapack_task head;
    struct task *solver;
};

static const struct lapack_kind *solver_kind(const struct spectral_task *self) {
    return is_svd(self->head.call) ? &svd_kind : &symmetric_kind;
}

static int64_t plan(struct task *task, struct gpu_capacity capacity) {
    struct spectral_task *self = (struct spectral_task *)task;
    if (!self->solver) {
        struct lapack_task *pages =
            mmap(NULL, solver_kind(self)->task_bytes, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            return 0;
        *pages = self->head;
        self->solver = &pages->task;
    }
    return solver_kind(self)->kind.plan(self->solver, capacity);
}

static enum reason run(struct task *task, struct queue *queue) {
    struct spectral_task *self = (struct spectral_task *)task;
    return solver_kind(self)->kind.run(self->solver, queue);
}

static bool finish(struct task *task, const struct progress *progress) {
    struct task *solver = ((struct spectral_task *)task)->solver;
    bool computed = eigen_finish(solver, progress);
    task->exceptions = solver->exceptions;
    return computed;
}

static void release(struct task *task) {
    struct spectral_task *self = (struct spectral_task *)task;
    if (self->solver)
        munmap(self->solver, solver_kind(self)->task_bytes);
}

const struct lapack_kind spectral_kind = {{eigen_cpu_seconds, eigen_gpu_seconds, plan, run, finish},
                                          sizeof(struct spectral_task),
                                          release};
