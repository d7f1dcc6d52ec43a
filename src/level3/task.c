#include "task.h"

#include <math.h>

#include "exceptions.h"
#include "fallback.h"
#include "overlap.h"
#include "src/base/call_memory.h"
#include "src/base/finite.h"
#include "src/base/host.h"
#include "src/route/route.h"
#include "steps.h"
#include "work.h"

struct batch_task {
    struct task task;
    const struct product_batch *batch;
    struct gpu_capacity capacity;
    struct layout layout;
    struct writer *writer;
    struct exception_search search;
    bool overlap; /* found when it was about to run */
};

static void work(const struct task *task, struct cost *cost) {
    add_batch(cost, ((const struct batch_task *)task)->batch);
}

static int64_t plan(struct task *task, struct gpu_capacity capacity) {
    struct batch_task *self = (struct batch_task *)task;
    self->capacity = capacity;
    return plan_batch(self->batch, &self->capacity, &self->layout) ? layout_total(&self->layout)
                                                                   : 0;
}

/* The kernels multiply a triangle's zeros too, so an Inf or a NaN in the B of a trmm would spoil
 * rows that do not depend on it. Nor could the B of a trsm be asked for its share in an exception,
 * once overwritten. So either must be finite. */
static bool reads_c(const struct product *product, const struct transfer *upload) {
    const struct output *c = &product->c;
    int64_t size = type_sizes[c->type].output,
            offset = upload->from.data - element_at(c->view, 0, 0);
    return product_triangle(product) >= 0 && upload->from.pitch == c->view.ld * size &&
           offset >= 0 && offset / size / c->view.ld < product->size[RIGHT] &&
           offset / size % c->view.ld < product->size[LEFT];
}

static bool is_short(const struct product *product) {
    return (double)(product->size[LEFT] + product->size[RIGHT]) * (double)product->depth *
               (double)type_sizes[product->c.type].input <=
           (double)tuning.short_upload_bytes;
}

static void submit_step(void *queue, const struct product *product, const struct step *given) {
    struct step step = *given;
    if (step.stream == STREAM_UP) {
        step.transfer.from.type = product->c.type;
        step.transfer.from.finite_only = reads_c(product, &step.transfer);
        step.transfer.from.bypasses_caches = is_short(product);
    } else if (step.stream == STREAM_DOWN) {
        bool is_herk = product->c.hermitian && product->terms == 1;
        step.transfer.to.c.drops_imaginary_alpha =
            product->alpha[1] == 0 && !is_herk && !product->solve;
    }
    queue_submit(queue, &step);
}

/* A CPU's trmm scales B first and ours the product last, which could leave the range on the way. */
static bool has_ordinary_alpha(const struct product *product) {
    if (!all_finite(product->alpha, sizeof product->alpha, FORMAT_DOUBLE))
        return false;
    double size = fabs(product->alpha[0]) + fabs(product->alpha[1]);
    return product_triangle(product) < 0 || product->solve || (size >= 0x1p-20 && size <= 0x1p20);
}

/* As far as the results of a batch's first group follow each other without gaps. */
static void announce_result(const struct product_group *group, struct queue *queue) {
    const struct product *shape = &group->shape;
    if (group->members == 0 || product_is_empty(shape) || part_of(shape->c.view) != PART_ALL ||
        shape->c.view.ld != shape->size[LEFT])
        return;
    uint64_t first = member_of(group, 0).c.view.address;
    int64_t bytes = shape->c.view.ld * shape->size[RIGHT] * type_sizes[shape->c.type].output,
            count = 1;
    while (count < group->members &&
           member_of(group, count).c.view.address == first + (uint64_t)(count * bytes))
        count++;
    queue_will_write(queue, (const void *)first, count * bytes);
}

static enum reason run(struct task *task, struct queue *queue) {
    struct batch_task *self = (struct batch_task *)task;
    for (int64_t i = 0; i < self->batch->count; i++)
        if (!has_ordinary_alpha(&self->batch->groups[i].shape))
            return REASON_VALUES;
    self->overlap = members_overlap(self->batch);
    if (self->overlap)
        return REASON_VALUES;
    self->writer = call_allocate(sizeof *self->writer);
    if (!self->writer)
        return REASON_MEMORY;
    announce_result(self->batch->groups, queue);
    schedule_batch(self->writer, self->batch, &self->capacity, &self->layout,
                   queue_workspace(queue), (struct sink){submit_step, queue, &task->kept});
    return REASON_NONE;
}

struct review {
    struct batch_task *self;
    int64_t merged;
    bool searches, completes;
};

/* C was written piece by piece, once each, so the CPU takes over at the first missing piece. */
static void review_step(void *context, const struct product *product, const struct step *step) {
    struct review *review = context;
    if (step->stream != STREAM_DOWN)
        return;
    bool is_merged = review->merged-- > 0;
    if (is_merged && review->searches)
        exceptions_search_block(&review->self->search, product, step->transfer.to.block);
    else if (!is_merged && review->completes)
        fallback_block(product, step->transfer.to.block, review->self->task.blas);
}

static void review_pieces(struct review review) {
    struct batch_task *self = review.self;
    schedule_batch(self->writer, self->batch, &self->capacity, &self->layout, (struct workspace){0},
                   (struct sink){review_step, &review});
}

static void inspect(struct task *task, const struct progress *progress) {
    struct batch_task *self = (struct batch_task *)task;
    self->search = (struct exception_search){task->copiers, progress->findings};
    if (progress->downloads > 0 && progress->findings & (HAS_INFINITY | HAS_NAN))
        review_pieces((struct review){self, progress->downloads, .searches = true});
}

static bool finish(struct task *task, const struct progress *progress) {
    struct batch_task *self = (struct batch_task *)task;
    if (progress->downloads == 0)
        return false;
    host_enter_default_float_state(); /* so that only the CPU's share raises anything */
    self->search.blas = task->blas;
    if (self->search.needs_blas || progress->failed)
        review_pieces(
            (struct review){self, progress->downloads, self->search.needs_blas, .completes = true});
    for (int64_t i = 0; i < self->batch->count; i++)
        if (product_is_empty(&self->batch->groups[i].shape))
            fallback_group(&self->batch->groups[i], task->blas);
    task->exceptions = (int)(exceptions_found(&self->search) | raised_exceptions());
    return true;
}

/* Of a single product. An operand that C overlaps, or lies between the columns of, will change. */
static int inputs(const struct task *task, struct matrix list[MOST_KEPT_INPUTS]) {
    const struct product_batch *batch = ((const struct batch_task *)task)->batch;
    if (batch->count != 1 || batch->groups->members != 1 || batch->groups->shape.terms != 1)
        return 0;
    struct product product = member_of(batch->groups, 0);
    int count = 0, larger_side = product.size[RIGHT] > product.size[LEFT];
    for (int i = 0; i < (product.mirrored ? 1 : 2); i++) {
        struct matrix operand = product.operand[0][larger_side ^ i];
        if (!length(intersect(bytes_spanned(operand), bytes_spanned(product.c.view))))
            list[count++] = operand;
    }
    return count;
}

static struct batch_task task_of(const char *name, const struct product_batch *batch,
                                 struct blas *blas) {
    static const struct task_kind kind = {plan, run, finish, .inputs = inputs, .inspect = inspect};
    return (struct batch_task){
        {&kind, name, blas, work, .empty = batch_flops(batch) == 0, .caller = batch->caller},
        batch};
}

/* Gives the first reason that a member with work in it had for staying on the CPU. */
static struct outcome route_in_turn(const char *name, const struct product_batch *batch,
                                    struct blas *blas) {
    struct outcome all = {REASON_NONE, true};
    for (int64_t g = 0; g < batch->count; g++) {
        for (int64_t i = 0; i < batch->groups[g].members; i++) {
            struct product_group member = {member_of(&batch->groups[g], i), 1};
            struct product_batch alone = {&member, 1};
            struct batch_task self = task_of(name, &alone, blas);
            struct outcome outcome = route(&self.task);
            all.cpu_seconds += outcome.cpu_seconds;
            if (!outcome.computed)
                fallback_group(&member, blas);
            if (all.reason == REASON_NONE && !self.task.empty)
                all.reason = outcome.reason;
        }
    }
    return all;
}

struct outcome route_batch(const char *name, const struct product_batch *batch, struct blas *blas) {
    struct batch_task self = task_of(name, batch, blas);
    struct outcome outcome = route(&self.task);
    return self.overlap ? route_in_turn(name, batch, blas) : outcome;
}
