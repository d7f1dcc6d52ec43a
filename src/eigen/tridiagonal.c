/* sytrd, by the reduction in one stage, and the Q of its reflectors: orgtr and ormtr. An upper
 * triangle is taken in reverse order, which makes it a lower one. */
#include "reduction.h"
#include "src/base/call_memory.h"
#include "src/lapack/backup.h"
#include "src/lapack/gather.h"
#include "src/lapack/on_cpu.h"
#include "transform.h"

struct tridiagonal_task {
    struct eigen_task base;
    struct matrix given, v, tau, c, x;
    device_address order;
    struct reduction reduction;
    struct transform transform;
    double *bands;
    char *host_tau; /* in our order */
};

static struct matrix host_half(const struct lapack_call *call) {
    int64_t order = lapack_takes(call, ARG_C) ? lapack_q_order(call) : call->n;
    return named_half(call, host_matrix(call->type, call->a, order, order, call->lda));
}

/* Between the caller's order of `count` things and ours, in either direction. */
static int64_t reordered(const struct lapack_call *call, int64_t i, int64_t count) {
    return call->lower ? i : count - 1 - i;
}

static struct range reordered_range(const struct lapack_call *call, struct range part,
                                    int64_t count) {
    return call->lower ? part : between(count - part.end, count - part.begin);
}

/* For a gather whose result starts at this row or column of the whole. */
static device_address order_from(const struct tridiagonal_task *self, int64_t first) {
    return self->order + (uint64_t)list_bytes(first);
}

static void copy_tau(const struct lapack_call *call, const char *from, char *to) {
    int64_t count = host_half(call).rows - 1, size = element_bytes(call->type);
    for (int64_t i = 0; i < count; i++)
        memcpy(to + reordered(call, i, count) * size, from + i * size, (size_t)size);
}

static void plan_half(struct tridiagonal_task *self, int64_t cols) {
    struct lapack_task *task = &self->base.head;
    struct matrix host = host_half(task->call);
    eigen_allocate(&self->base, &task->arena, host.rows, host.rows, cols);
    self->given = arena_like(&task->arena, host);
    self->v = arena_like(&task->arena, whole(host));
    self->order = arena_bytes(&task->arena, list_bytes(host.rows));
    backup_plan(task);
}

static bool upload_half(struct tridiagonal_task *self) {
    struct lapack_task *task = &self->base.head;
    int64_t n = self->given.rows;
    eigen_start(&self->base);
    self->host_tau = call_allocate(n * element_bytes(task->call->type));
    matrix_upload(&task->up, host_half(task->call), self->given);
    return self->host_tau && supply_order(task, n, !task->call->lower, self->order);
}

static bool plan_reduction(struct lapack_task *task) {
    struct tridiagonal_task *self = (struct tridiagonal_task *)task;
    plan_half(self, task->call->n);
    self->reduction = arena_reduction(&task->arena, &task->capacity, hermitian(self->v),
                                      task->call->n, (bool[]){false, false});
    return eigen_is_countable(task->call);
}

/* One on the diagonal or under it, in our order. */
static void send_block(struct tridiagonal_task *self, struct range rows, struct range cols) {
    struct lapack_task *task = &self->base.head;
    rows = reordered_range(task->call, rows, self->v.rows);
    cols = reordered_range(task->call, cols, self->v.rows);
    struct matrix device = block_of(self->v, rows, cols);
    struct matrix host = block_of(host_a(task->call), rows, cols);
    if (range_equal(rows, cols)) {
        device = named_half(task->call, device);
        host = named_half(task->call, host);
    }
    gather(&task->run, self->reduction.matrices.a, order_from(self, rows.begin),
           order_from(self, cols.begin), device);
    task_send(task, device, host);
}

/* The drivers keep small values by sorting rows and scaling blocks, for which this storage has no
 * room. So a matrix with any such structure is left to LAPACK. */
static enum reason reduce(struct lapack_task *task) {
    struct tridiagonal_task *self = (struct tridiagonal_task *)task;
    struct survey *survey = &self->reduction.survey;
    struct reduced *r = &self->reduction.matrices;
    int64_t n = task->call->n, band_bytes = (r->bands.ld + n) * (int64_t)sizeof(double);
    if (!upload_half(self) || !(self->bands = call_allocate(band_bytes)))
        return REASON_MEMORY;
    reduction_clear(&task->run, &self->reduction);
    gather(&task->run, hermitian(self->given), self->order, self->order, lower_of(r->a));
    enum reason reason = survey_run(&self->base, survey, r->a);
    if (reason != REASON_NONE || survey->blocks > 1 || survey->is_graded ||
        survey->of_blocks[0].is_uneven || survey->is_banded)
        return reason ?: REASON_VALUES;
    survey_scale(&self->base, survey, r->a);
    struct range first = up_to(direct_reduce_panels(&task->run, &self->reduction.direct, r));
    struct range rest = {first.end, n};
    if (!backup_from_device(task, self->given, host_half(task->call)))
        return REASON_MEMORY;
    send_block(self, first, first);
    send_block(self, rest, first);
    direct_reduce_rest(&task->run, &self->reduction.direct, r, first.end);
    send_block(self, rest, rest);
    task_send(task, r->tau, host_matrix(r->tau.type, self->host_tau, n - 1, 1, n));
    task_send(task, r->bands, host_matrix(TYPE_D, self->bands, n, 2, r->bands.ld));
    return REASON_NONE;
}

/* T goes to its own arrays, and to its place in A. */
static bool finish_reduction(struct lapack_task *task, const struct progress *progress) {
    struct tridiagonal_task *self = (struct tridiagonal_task *)task;
    const struct lapack_call *call = task->call;
    if (!task_is_finite(task, progress))
        return false;
    void *arrays[2] = {call->spectrum.values, call->spectrum.vectors[0]};
    struct matrix a = call->lower ? host_a(call) : transposed(host_a(call));
    for (int band = 0; band < 2; band++) {
        int64_t count = call->n - band;
        const double *scaled = self->bands + band * self->reduction.matrices.bands.ld;
        for (int64_t i = 0; i < count; i++) {
            double x = scaled[reordered(call, i, count)] / self->reduction.survey.factor;
            cpu_set_element(host_matrix(real_type(call->type), arrays[band], count, 1, count), i, 0,
                            x);
            cpu_set_element(a, i + band, i, x);
        }
    }
    copy_tau(call, self->host_tau, call->tau);
    return true;
}

const struct lapack_kind tridiagonal_kind = {sizeof(struct tridiagonal_task), tridiagonal_work,
                                             plan_reduction, reduce, finish_reduction};

static struct matrix host_c(const struct lapack_call *call) {
    return lapack_takes(call, ARG_C) ? host_matrix(call->type, call->b, call->m, call->n, call->ldb)
                                     : host_a(call);
}

static bool plan_product(struct lapack_task *task) {
    struct tridiagonal_task *self = (struct tridiagonal_task *)task;
    const struct lapack_call *call = task->call;
    plan_half(self, call->right ? call->m : call->n);
    self->tau = arena_matrix(&task->arena, call->type, self->v.rows - 1, 1);
    self->transform = arena_transform(&task->arena, &self->base, self->v.rows - 1);
    self->c = arena_like(&task->arena, host_c(call));
    self->x = arena_matrix(&task->arena, call->type, self->v.rows, call->right ? call->m : call->n);
    return eigen_is_countable(call);
}

/* The part of C that these columns of X stand for. A product from the right is one from the left
 * with C's adjoint. */
static struct matrix part_of_c(const struct lapack_call *call, struct matrix c, struct range cols) {
    if (lapack_takes(call, ARG_C))
        return call->right ? rows_of(c, cols) : cols_of(c, cols);
    return cols_of(c, reordered_range(call, cols, c.cols));
}

static enum reflection reflection_of(const struct lapack_call *call) {
    return (call->trans != TRANS_NONE) != call->right ? BY_Q_ADJOINT : BY_Q;
}

static struct reflectors first_reflectors(const struct tridiagonal_task *self, int64_t count) {
    return (struct reflectors){block_of(self->v, between(1, self->v.rows), up_to(count)),
                               self->tau.address};
}

static bool apply_q(struct tridiagonal_task *self) {
    struct lapack_task *task = &self->base.head;
    const struct lapack_call *call = task->call;
    bool right = call->right;
    transform_prepare(&self->base, &self->transform, first_reflectors(self, self->v.rows - 1),
                      reflection_of(call));
    struct matrix backup = backup_room(task, host_c(call), 0, self->c);
    if (!backup.address)
        return false;
    struct range left = up_to(self->x.cols), cols;
    while (next_piece(&left, eigen_piece_cols(self->x), false, &cols)) {
        struct matrix host = part_of_c(call, host_c(call), cols),
                      c = part_of_c(call, self->c, cols);
        struct matrix x = cols_of(self->x, cols);
        matrix_upload_and_keep(&task->up, host, c, part_of_c(call, backup, cols));
        matrix_follow(&task->run, &task->up);
        gather(&task->run, right ? adjoint(c) : c, self->order, 0, x);
        transform_apply(&self->base, &self->transform, reflection_of(call), x);
        gather(&task->run, right ? adjoint(x) : x, right ? 0 : self->order, right ? self->order : 0,
               c);
        if (!backup_commit(task, host, part_of_c(call, backup, cols)))
            return false;
        task_send(task, c, host);
    }
    return true;
}

/* The identity's columns are zero in the rows of the later reflectors. All kernels are queued
 * first, since the host waits while it makes room for the backup. */
static bool form_q(struct tridiagonal_task *self) {
    struct lapack_task *task = &self->base.head;
    const struct lapack_call *call = task->call;
    int64_t n = self->x.cols, each = eigen_piece_cols(self->x);
    struct mark *formed = call_allocate(ceil_div(n, each) * (int64_t)sizeof *formed);
    if (!formed)
        return false;
    transform_prepare(&self->base, &self->transform, first_reflectors(self, 0), BY_Q);
    matrix_fill(&task->run, 1, 0, self->x);
    for (struct range left = up_to(n), cols; next_piece(&left, each, false, &cols);) {
        int64_t count = min64(round_up(cols.end - 1, self->base.applying.width), n - 1);
        transform_extend(&self->base, &self->transform, first_reflectors(self, count), BY_Q);
        transform_apply(&self->base, &self->transform, BY_Q, cols_of(self->x, cols));
        gather(&task->run, self->x, self->order,
               order_from(self, reordered_range(call, cols, n).begin),
               part_of_c(call, self->c, cols));
        formed[cols.begin / each] = matrix_mark(&task->run);
    }
    if (!backup_from_device(task, self->given, host_half(call)))
        return false;
    for (struct range left = up_to(n), cols; next_piece(&left, each, false, &cols);) {
        matrix_wait(&task->down, formed[cols.begin / each]);
        matrix_download(&task->down, part_of_c(call, self->c, cols),
                        part_of_c(call, host_c(call), cols));
    }
    return true;
}

static enum reason multiply(struct lapack_task *task) {
    struct tridiagonal_task *self = (struct tridiagonal_task *)task;
    const struct lapack_call *call = task->call;
    int64_t n = self->v.rows;
    if (!upload_half(self))
        return REASON_MEMORY;
    copy_tau(call, call->tau, self->host_tau);
    matrix_upload(&task->up, host_matrix(call->type, self->host_tau, n - 1, 1, n), self->tau);
    matrix_follow(&task->run, &task->up);
    gather(&task->run, whole(self->given), self->order, self->order, lower_of(self->v));
    return (lapack_takes(call, ARG_C) ? apply_q : form_q)(self) ? REASON_NONE : REASON_MEMORY;
}

const struct lapack_kind tridiagonal_q_kind = {sizeof(struct tridiagonal_task), tridiagonal_q_work,
                                               plan_product, multiply, task_is_finite};
