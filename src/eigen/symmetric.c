/* A * x = lambda * x, and the three generalised problems. */
#include "order.h"
#include "pencil.h"
#include "reduction.h"
#include "screen.h"
#include "transform.h"

struct symmetric_task {
    struct eigen_task base;
    struct matrix x; /* first the given matrix, and last the vectors */
    struct reduction reduction;
    struct transform q;
    struct tree tree;
    struct pencil pencil;
};

static void allocate(struct symmetric_task *self, struct arena *arena) {
    struct eigen_task *task = &self->base;
    const struct lapack_call *call = task->head.call;
    bool vectors = call->spectrum.jobs[LEFT];
    eigen_allocate(task, arena, call->n, call->n, call->n);
    self->x = arena_matrix(arena, call->type, call->n, call->n);
    self->reduction = arena_reduction(arena, &task->head.capacity, hermitian(self->x), call->n,
                                      (bool[]){vectors, false});
    self->q = arena_transform(arena, task, call->n);
    self->tree =
        arena_tree(arena, call, self->reduction.matrices.bands, (bool[]){[RIGHT] = vectors});
}

static bool plan(struct lapack_task *task) {
    struct symmetric_task *self = (struct symmetric_task *)task;
    const struct lapack_call *call = self->base.head.call;
    allocate(self, &task->arena);
    return eigen_is_countable(call) &&
           (!call->spectrum.problem || pencil_plan(&self->base, &self->pencil));
}

/* LAPACK reduces an upper triangle from its last column, and a graded matrix keeps its small values
 * only if it is reduced from its large end. So the rows and columns of an upper one are reversed.
 */
static void load_reduction(struct symmetric_task *self) {
    struct eigen_task *task = &self->base;
    bool lower = task->head.call->lower;
    reduction_clear(&task->head.run, &self->reduction);
    matrix_follow(&task->head.run, &task->head.up);
    if (!lower)
        numbers_reverse_rows(&task->head.run, self->x);
    matrix_copy(&task->head.run, hermitian(lower_of(lower ? self->x : reversed(self->x))),
                lower_of(self->reduction.matrices.a));
}

/* LAPACK finds a subset by bisection, and syevx all values if `abstol` is positive. If a
 * tridiagonal matrix has zeros on its diagonal, that gives even its tiniest values to full
 * precision. */
static bool needs_bisection(const struct symmetric_task *self) {
    const struct survey *survey = &self->reduction.survey;
    const struct lapack_call *call = self->base.head.call;
    bool bisects = call->spectrum.subset != SUBSET_ALL ||
                   (lapack_takes(call, ARG_IFAIL) && call->tolerance > 0);
    if (!bisects || survey->bandwidth != 1)
        return false;
    int64_t zeros = 0;
    for (int64_t i = 0; i < self->x.cols; i++)
        zeros += survey->of_cols[i].diagonal == 0;
    return 2 * zeros > self->x.cols;
}

/* Sends the wanted values, and returns their places among all. */
static struct range send_values(struct symmetric_task *self, double factor) {
    struct eigen_task *task = &self->base;
    const struct spectrum *s = &task->head.call->spectrum;
    struct range all = up_to(self->x.rows), wanted = {0, 0};
    if (s->subset == SUBSET_BY_INDEX)
        all = between(s->indices[0] - 1, s->indices[1]);
    eigen_send_values(task, factor, rows_of(self->tree.values, all));
    if (s->subset != SUBSET_BY_VALUE ||
        !matrix_host_wait(&task->head.down, matrix_mark(&task->head.down)))
        return all;

    for (int64_t i = 0; i < all.end; i++) {
        wanted.begin += eigen_value(task, i) <= s->bounds[0];
        wanted.end += eigen_value(task, i) <= s->bounds[1];
    }
    int64_t size = element_bytes(task->values.type);
    memmove(s->values, (char *)s->values + wanted.begin * size, (size_t)(length(wanted) * size));
    return wanted;
}

static void send_vectors(struct symmetric_task *self, struct range wanted) {
    struct eigen_task *task = &self->base;
    const struct lapack_call *call = task->head.call;
    const struct spectrum *s = &call->spectrum;
    struct matrix x = cols_of(self->x, up_to(length(wanted)));
    struct matrix host = s->jobs[LEFT] == VECTORS_OVER_A
                             ? host_a(call)
                             : host_matrix(x.type, s->vectors[LEFT], x.rows, x.cols, s->ld[LEFT]);
    reduction_take_vectors(&task->head.run, &self->reduction, LEFT,
                           tree_vectors(&task->head.run, &self->tree, RIGHT, wanted), x);

    for (struct range left = up_to(x.cols), cols;
         next_piece(&left, eigen_piece_cols(x), false, &cols);) {
        struct matrix piece = cols_of(x, cols);
        transform_apply(task, &self->q, BY_Q, piece);
        matrix_swap_rows(&task->head.run, piece, self->reduction.pivoting.sides[LEFT], BACKWARDS);
        if (!call->lower)
            numbers_reverse_rows(&task->head.run, piece);
        if (s->problem)
            piece = pencil_vectors(task, &self->pencil, x, cols);
        task_send(&task->head, piece, cols_of(host, cols));
    }
}

/* No vector fails to converge, or is known to have zeros. LAPACK tells their support only if all
 * are wanted. */
static void report_subset(const struct lapack_call *call, int64_t count) {
    const struct spectrum *s = &call->spectrum;
    struct integers list = {s->support, call->pivots.bytes};
    if (!lapack_takes(call, ARG_FOUND))
        return;
    set_integer((struct integers){s->found, call->pivots.bytes}, 0, count);
    if (s->jobs[LEFT] && lapack_takes(call, ARG_IFAIL))
        memset(list.data, 0, (size_t)(count * list.bytes));
    else if (s->jobs[LEFT] && s->subset != SUBSET_BY_VALUE && count == call->n)
        for (int64_t i = 0; i < 2 * count; i++)
            set_integer(list, i, i % 2 ? count : 1);
}

static enum reason run(struct lapack_task *base) {
    struct symmetric_task *self = (struct symmetric_task *)base;
    struct eigen_task *task = &self->base;
    const struct lapack_call *call = task->head.call;
    const struct spectrum *s = &call->spectrum;
    eigen_start(task);

    if (s->problem) {
        enum reason objection =
            pencil_make_standard(task, &self->pencil, self->x, self->reduction.matrices.a);
        if (call->info)
            report_subset(call, 0);
        if (objection != REASON_NONE || call->info)
            return objection;
    } else {
        matrix_upload(&task->head.up, named_half(call, host_a(call)), self->x);
    }
    load_reduction(self);
    enum reason reason = reduction_prepare(task, &self->reduction, self->reduction.matrices.a);
    if (reason != REASON_NONE)
        return reason;
    if (needs_bisection(self))
        return REASON_VALUES;

    struct mark loaded = matrix_mark(&task->head.run);
    reduction_run(&task->head.run, &task->head.urgent, &self->reduction);
    if (s->jobs[LEFT])
        transform_prepare(task, &self->q, reduction_reflectors(&self->reduction, LEFT), BY_Q);
    tree_solve(&task->head.run, &self->tree, &self->reduction.survey);
    if (s->jobs[LEFT] == VECTORS_OVER_A &&
        !eigen_keep(task, named_half(call, host_a(call)), self->x, loaded))
        return REASON_MEMORY;
    reason = order_values(task, &self->tree, !call->lower);
    if (reason != REASON_NONE)
        return reason;
    struct range wanted = send_values(self, 1 / self->reduction.survey.factor);
    if (s->jobs[LEFT] && length(wanted))
        send_vectors(self, wanted);
    report_subset(call, length(wanted));
    return REASON_NONE;
}

const struct lapack_kind symmetric_kind = {
    sizeof(struct symmetric_task), spectral_work, plan, run, eigen_finish, eigen_screen};
