#include "task.h"

#include "cost.h"
#include "fallback.h"
#include "schedule.h"
#include "src/route/route.h"

struct batch_task {
    struct task task;
    const struct product_batch *batch;
    struct gpu_capacity capacity;
    struct layout layout;
    int64_t merged;
};

static double cpu_seconds(const struct task *task, const struct cpu_speed *cpu) {
    return model_cpu_seconds(((const struct batch_task *)task)->batch, cpu);
}

static double gpu_seconds(const struct task *task, const struct cpu_speed *cpu,
                          const struct gpu_speed *gpu, int64_t memory) {
    return model_gpu_seconds(((const struct batch_task *)task)->batch, cpu, gpu, memory);
}

static int64_t plan(struct task *task, struct gpu_capacity capacity) {
    struct batch_task *self = (struct batch_task *)task;
    self->capacity = capacity;
    return plan_batch(self->batch, &self->capacity, &self->layout) ? layout_total(&self->layout)
                                                                   : 0;
}

static void submit_step(void *queue, const struct product *product, const struct step *step) {
    (void)product;
    queue_submit(queue, step);
}

static enum reason run(struct task *task, struct queue *queue) {
    struct batch_task *self = (struct batch_task *)task;
    schedule_batch(self->batch, &self->capacity, &self->layout, queue_workspace(queue),
                   (struct sink){submit_step, queue});
    return REASON_NONE;
}

/* C was written piece by piece, once each, so the CPU takes over at the first missing piece. */
static void recover_step(void *context, const struct product *product, const struct step *step) {
    struct batch_task *self = context;
    if (step->stream == STREAM_DOWN && self->merged-- <= 0)
        fallback_block(product, step->transfer.to.block, self->task.blas);
}

static bool finish(struct task *task, const struct progress *progress) {
    struct batch_task *self = (struct batch_task *)task;
    if (progress->failed && progress->downloads == 0)
        return false;
    self->merged = progress->downloads;
    if (progress->failed)
        schedule_batch(self->batch, &self->capacity, &self->layout, (struct workspace){0},
                       (struct sink){recover_step, self});
    for (int64_t i = 0; i < self->batch->count; i++)
        if (product_is_empty(&self->batch->groups[i].shape))
            fallback_group(&self->batch->groups[i], task->blas);
    return true;
}

struct outcome route_batch(const char *name, const struct product_batch *batch, struct blas *blas) {
    static const struct task_kind kind = {cpu_seconds, gpu_seconds, plan, run, finish};
    struct batch_task self = {{&kind, name, blas, .empty = batch_flops(batch) == 0}, batch};
    return route(&self.task);
}
