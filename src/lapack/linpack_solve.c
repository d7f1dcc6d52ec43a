/* LINPACK's dqrsl, R's loops over it, and dqrls, which factors first. LINPACK stores tau * v for
 * each reflector. It has none for the last column of a square. */
#include "backup.h"
#include "gather.h"
#include "on_cpu.h"
#include "qr.h"
#include "src/base/call_memory.h"
#include "src/cpu/lapack.h"
#include "work.h"

struct linpack_task {
    struct lapack_task head;
    struct matrix given, v, tau, divisors, y, rest;
    struct householder_work work;
};

/* Where each of dqrsl's results goes, or NULL. */
struct results {
    void *qy, *qty, *b, *residuals, *fitted;
};

static struct results results_by_digits(const struct spectrum *s) {
    int64_t job = s->problem;
    return (struct results){job / 10000 ? s->support : NULL, job % 10000 ? s->values : NULL,
                            job % 1000 / 100 ? s->vectors[0] : NULL,
                            job % 100 / 10 ? s->vectors[1] : NULL, job % 10 ? s->found : NULL};
}

static struct results results_of(const struct lapack_call *call) {
    void *first = call->spectrum.vectors[0];
    switch (call->operation) {
    case LAPACK_QRQY:
        return (struct results){.qy = first};
    case LAPACK_QRQTY:
        return (struct results){.qty = first};
    case LAPACK_QRCF:
        return (struct results){.qty = call->b, .b = first};
    case LAPACK_QRRSD:
        return (struct results){.qty = call->b, .residuals = first};
    case LAPACK_QRXB:
        return (struct results){.qty = call->b, .fitted = first};
    case LAPACK_QRSL:
        return results_by_digits(&call->spectrum);
    default:
        return (struct results){
            .qty = call->spectrum.values, .b = first, .residuals = call->spectrum.vectors[1]};
    }
}

static struct matrix host_columns(const struct lapack_call *call, void *data, int64_t rows) {
    return host_matrix(TYPE_D, data, rows, call->nrhs, rows);
}

/* R never asks for both Q * y and Q^T * y, or for both projections. */
static enum reason screen(const struct lapack_call *call) {
    struct results to = results_of(call);
    if (!to.qy == !to.qty || (to.residuals && to.fitted))
        return REASON_VALUES;
    for (int64_t j = 0; to.b && j < call->n; j++)
        if (cpu_element(host_a(call), j, j) == 0)
            return REASON_VALUES;
    return call->m > 1 ? REASON_NONE : REASON_VALUES;
}

static bool plan(struct lapack_task *task) {
    struct linpack_task *self = (struct linpack_task *)task;
    const struct lapack_call *call = task->call;
    struct arena *arena = &task->arena;
    int64_t count = min64(call->n, call->m - 1);
    self->given = task_input(task, host_a(call));
    self->v = arena_matrix(arena, TYPE_D, call->m, count);
    self->tau = arena_matrix(arena, TYPE_D, count, 1);
    self->divisors = arena_like(arena, self->tau);
    self->y = arena_matrix(arena, TYPE_D, call->m, call->nrhs);
    self->rest = arena_like(arena, self->y);
    self->work = arena_householder(arena, &task->capacity, TYPE_D, call->m, call->nrhs,
                                   qr_panel_width(count));
    task->run.scratch = self->work.scratch;
    return max64(call->m, call->nrhs) < INT32_MAX / 4;
}

static bool upload_reflectors(struct linpack_task *self) {
    struct lapack_task *task = &self->head;
    int64_t count = self->tau.rows, bytes = count * (int64_t)sizeof(double);
    const double *tau = task->call->tau;
    double *divisors = call_allocate(bytes);
    if (!divisors)
        return false;
    for (int64_t j = 0; j < count; j++)
        divisors[j] = tau[j] != 0 ? tau[j] : 1;
    task_upload_input(task, host_a(task->call), self->given);
    matrix_upload(&task->up, host_matrix(TYPE_D, tau, count, 1, count), self->tau);
    task_supply(task, divisors, self->divisors.address, bytes);
    divide_columns(&task->run, self->given, self->divisors.address, self->v);
    return true;
}

static enum reason run(struct lapack_task *task) {
    struct linpack_task *self = (struct linpack_task *)task;
    const struct lapack_call *call = task->call;
    struct results to = results_of(call);
    struct reflectors q = {self->v, self->tau.address};
    struct range top = {0, call->n}, bottom = {call->n, call->m};
    if (!upload_with_backup(task, host_columns(call, call->b, call->m), self->y, 0) ||
        !upload_reflectors(self))
        return REASON_MEMORY;
    householder_apply(&task->run, &self->work, q, to.qy ? BY_Q : BY_Q_ADJOINT, self->y);
    task_send(task, self->y, host_columns(call, to.qy ?: to.qty, call->m));

    if (to.residuals || to.fitted) {
        matrix_copy(&task->run, self->y, self->rest);
        matrix_fill(&task->run, 0, 0, rows_of(self->rest, to.fitted ? bottom : top));
        householder_apply(&task->run, &self->work, q, BY_Q, self->rest);
        task_send(task, self->rest, host_columns(call, to.fitted ?: to.residuals, call->m));
    }
    if (to.b) {
        matrix_follow(&task->run, &task->down);
        matrix_solve_left(&task->run, 1, upper_of(rows_of(self->given, top)),
                          rows_of(self->y, top));
        task_send(task, rows_of(self->y, top), host_columns(call, to.b, call->n));
    }
    return REASON_NONE;
}

const struct lapack_kind linpack_solve_kind = {
    sizeof(struct linpack_task), linpack_solve_work,    plan, run, task_is_finite, screen,
    .only_reads_a = true,        .cpu_rewrites_a = true};

/* The outcome is the factorisation's. Once that has kept every column, either side may solve. */
static struct outcome fit(const char *name, struct lapack_call *call, struct blas *blas) {
    struct lapack_call factor = *call;
    factor.operation = LAPACK_QRDC2;
    factor.nrhs = 0;
    struct outcome outcome = route_as(&linpack_qr_kind, name, &factor, blas);
    if (!outcome.computed)
        return outcome;
    if (!route_as(&linpack_solve_kind, name, call, blas).computed)
        linpack_solve_on_cpu(blas, call);
    call->info = factor.info;
    return outcome;
}

const struct lapack_kind linpack_fit_kind = {.work = linpack_qr_work, .route = fit};
