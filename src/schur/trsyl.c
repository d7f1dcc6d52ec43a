/* op(A) * X + sign * X * op(B) = scale * C, for two Schur forms. Our scale is always 1. */
#include <float.h>

#include "src/cpu/lapack.h"
#include "src/lapack/host_numbers.h"
#include "substitution.h"
#include "work.h"

struct trsyl_task {
    struct schur_task base;
    struct matrix a, b, x;
    device_address perturbed;
    uint32_t was_perturbed;
};

static struct matrix host_form(const struct lapack_call *call, int side) {
    return side == LEFT ? host_matrix(call->type, call->a, call->m, call->m, call->lda)
                        : host_matrix(call->type, call->b, call->n, call->n, call->ldb);
}

static enum reason screen(const struct lapack_call *call) {
    return blocks_overlap(host_form(call, LEFT)) || blocks_overlap(host_form(call, RIGHT))
               ? REASON_VALUES
               : REASON_NONE;
}

static bool plan(struct lapack_task *task) {
    struct trsyl_task *self = (struct trsyl_task *)task;
    const struct lapack_call *call = task->call;
    self->a = arena_like(&task->arena, host_form(call, LEFT));
    self->b = arena_like(&task->arena, host_form(call, RIGHT));
    self->x = arena_matrix(&task->arena, call->type, call->m, call->n);
    self->perturbed = arena_bytes(&task->arena, sizeof self->was_perturbed);
    return schur_plan(&self->base);
}

/* An overflow on the way leaves an Inf or a NaN in X. If its norm is finite, so are its products
 * with the Schur vectors, and it needs no scale. */
static bool has_finite_norm(struct matrix x, double largest) {
    double most = real_type(x.type) == TYPE_D ? DBL_MAX : FLT_MAX;
    return largest < most / (4 * square_root((double)(x.rows * x.cols)));
}

static enum reason run(struct lapack_task *task) {
    struct trsyl_task *self = (struct trsyl_task *)task;
    const struct lapack_call *call = task->call;
    struct matrix c = host_matrix(call->type, call->schur.c, call->m, call->n, call->schur.ldc);
    if (!upload_with_backup(task, c, self->x, 0))
        return REASON_MEMORY;
    upload_schur_form(task, host_form(call, LEFT), self->a);
    upload_schur_form(task, host_form(call, RIGHT), self->b);
    double largest =
        larger(schur_largest(&self->base, self->a), schur_largest(&self->base, self->b));
    if (!is_moderate(call->type, largest))
        return REASON_VALUES;

    struct sylvester equation = {
        .a = call->trans ? adjoint(self->a) : self->a,
        .b = call->schur.trans_b ? adjoint(self->b) : self->b,
        .x = self->x,
        .sign = (int)call->schur.sign,
        .least_pivot = larger(ulp_of(call->type) * largest,
                              small_number(call->type) * (double)(call->m * call->n)),
        .perturbed = self->perturbed,
    };
    solve_sylvester(&task->run, &equation);
    if (!has_finite_norm(self->x, schur_largest(&self->base, self->x)))
        return REASON_VALUES;

    /* LAPACK's trsyl3 judges a pivot by its own blocks alone, and so may not perturb it. */
    task_fetch(task, self->perturbed, &self->was_perturbed, sizeof self->was_perturbed);
    if (self->was_perturbed && call->operation == LAPACK_TRSYL3)
        return REASON_VALUES;
    task_send(task, self->x, c);
    return REASON_NONE;
}

static bool finish(struct lapack_task *task, const struct progress *progress) {
    if (!task_is_complete(task, progress))
        return false;
    if (task->call->spectrum.real_count) /* trsyl3 tells the best sizes of its workspaces */
        lapack_query_workspace(task->task.blas, task->call);
    set_real(task->call->schur.scale, task->call->type, 1);
    task->call->info = ((const struct trsyl_task *)task)->was_perturbed;
    return true;
}

const struct lapack_kind trsyl_kind = {
    sizeof(struct trsyl_task), trsyl_work, plan, run, finish, screen};
