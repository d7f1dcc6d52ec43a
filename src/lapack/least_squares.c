/* gels. F = Q * R is whichever of A and its adjoint is tall. A system with F is solved for the
 * least residual, and one with its adjoint for the least norm. Whatever LAPACK would scale first,
 * or find singular, is left to it. */
#include <complex.h>
#include <math.h>

#include "backup.h"
#include "blocking.h"
#include "on_cpu.h"
#include "qr.h"
#include "src/base/finite.h"

struct least_squares_task {
    struct qr_task base;
    bool least_norm, solved;
    struct matrix b, given, backup; /* on the host; the rows of B under the given ones are output */
    struct matrix x;
};

static double size_at(struct matrix a, int64_t row, int64_t col) {
    double complex x = cpu_element(a, row, col);
    return fabs(creal(x)) + fabs(cimag(x));
}

/* As a rule the first element settles it. */
static bool is_tiny(struct matrix a) {
    double least = type_precision(a.type) == PRECISION_DOUBLE ? 0x1p-960 : 0x1p-95;
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = 0; i < a.rows; i++)
            if (!(size_at(a, i, j) < least))
                return false;
    return true;
}

static int64_t plan(struct task *task, struct gpu_capacity capacity) {
    struct least_squares_task *self = (struct least_squares_task *)task;
    struct lapack_call *call = self->base.head.call;
    struct factor *factor = &self->base.factor;
    *factor = qr_factor(call, call->m < call->n);
    factor->backed_up = true;
    self->least_norm = factor->host.transposed != call->transposed;
    self->b = host_matrix(call->type, call->b, factor->host.rows, call->nrhs, call->ldb);
    self->given = rows_of(self->b, (struct range){0, call->transposed ? call->n : call->m});

    struct arena arena = {0};
    arena_like(&arena, self->b);
    return factor_plan(factor, &arena, capacity) && factor->resident ? arena.used : 0;
}

static void solve(struct least_squares_task *self) {
    struct factor *factor = &self->base.factor;
    struct range top = {0, factor->host.cols};
    struct matrix r = upper_of(rows_of(qr_view(factor->device), top)), x = self->x;
    if (self->least_norm) {
        matrix_solve_left(&factor->run, 1, adjoint(r), rows_of(x, top));
        matrix_fill(&factor->run, 0, 0, rows_of(x, rows_from(x, top.end)));
        qr_apply(factor, BY_Q, x);
    } else {
        qr_apply(factor, BY_Q_ADJOINT, x);
        matrix_solve_left(&factor->run, 1, r, rows_of(x, top));
    }
}

static bool has_full_rank(struct matrix r) {
    for (int64_t j = 0; j < r.cols; j++)
        if (size_at(r, j, j) == 0)
            return false;
    return true;
}

static enum reason run(struct task *task, struct queue *queue) {
    struct least_squares_task *self = (struct least_squares_task *)task;
    struct factor *factor = &self->base.factor;
    if (is_tiny(factor->host) || is_tiny(self->given))
        return REASON_VALUES;
    struct arena arena = {queue_workspace(queue).memory};
    self->x = arena_like(&arena, self->b);
    struct matrix_stream *up = &factor->up;
    *up = matrix_stream(queue, STREAM_UP, &factor->capacity, (struct scratch){0});
    self->backup = backup_open(up, self->given, 0, self->x);
    if (!self->backup.address || !factor_start(factor, &arena, queue))
        return REASON_MEMORY;

    matrix_upload_and_keep(up, self->given, rows_of(self->x, (struct range){0, self->given.rows}),
                           self->backup);
    factor_submit(factor);
    matrix_follow(&factor->run, up);
    solve(self);
    if (!factor_succeeds(factor) || !has_full_rank(factor->host))
        return REASON_VALUES;
    matrix_follow(&factor->down, &factor->run);
    matrix_download(&factor->down, self->x, self->b);
    self->solved = true;
    return REASON_NONE;
}

static bool finish(struct task *task, const struct progress *progress) {
    struct least_squares_task *self = (struct least_squares_task *)task;
    bool overflowed = progress->findings & (HAS_INFINITY | HAS_NAN);
    bool computed = qr_task_close(&self->base, progress, self->solved && !overflowed);
    if (!computed && self->solved)
        cpu_copy(self->backup, self->given);
    backup_close(self->backup);
    return computed;
}

const struct lapack_kind least_squares_kind = {{qr_cpu_seconds, qr_gpu_seconds, plan, run, finish},
                                               sizeof(struct least_squares_task)};
