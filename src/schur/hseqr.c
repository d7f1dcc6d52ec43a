/* The eigenvalues of a Hessenberg matrix, and its Schur form H = Z * T * Z^H. */
#include "iteration.h"
#include "work.h"

struct hseqr_task {
    struct schur_task base;
    struct iteration iteration;
};

static enum reason screen(const struct lapack_call *call) {
    return screen_hessenberg(host_a(call), active_rows(call), MOST_GRADING);
}

static bool plan(struct lapack_task *task) {
    struct hseqr_task *self = (struct hseqr_task *)task;
    self->iteration = arena_iteration(&task->arena, &task->capacity, task->call);
    return schur_plan(&self->base);
}

static struct matrix host_z(const struct lapack_call *call) {
    return host_matrix(call->type, call->b, call->n, call->n, call->ldb);
}

static bool upload(struct lapack_task *task, const struct iteration *it) {
    const struct lapack_call *call = task->call;
    int64_t fresh_bytes = call->schur.vectors == SCHUR_VECTORS_NEW
                              ? call->n * call->n * element_bytes(call->type)
                              : 0;
    struct matrix copy = {0};
    if (it->wants_form && !(copy = backup_room(task, host_a(call), fresh_bytes, it->h)).address)
        return false;
    if (!upload_hessenberg(task, host_a(call), it->h, copy))
        return false;
    if (call->schur.vectors == SCHUR_VECTORS_GIVEN)
        return upload_with_backup(task, host_z(call), it->z, 0);
    matrix_fill(&task->run, 1, 0, it->z);
    return true;
}

static enum reason run(struct lapack_task *task) {
    struct hseqr_task *self = (struct hseqr_task *)task;
    const struct lapack_call *call = task->call;
    struct iteration *it = &self->iteration;
    if (!upload(task, it))
        return REASON_MEMORY;
    struct matrix active = block_of(it->h, it->active, it->active);
    if (!is_moderate(call->type, schur_largest(&self->base, active)))
        return REASON_VALUES;
    enum reason objection = iterate(task, it);
    if (objection != REASON_NONE)
        return objection;

    if (it->wants_form)
        task_send(task, it->h, host_a(call));
    if (call->schur.vectors)
        task_send(task, it->z, host_z(call));
    return REASON_NONE;
}

const struct lapack_kind hseqr_kind = {sizeof(struct hseqr_task), hseqr_work, plan, run,
                                       .screen = screen};
