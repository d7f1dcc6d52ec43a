/* Solves with given factors and a few right-hand sides. Each triangle is read once, where it lies,
 * so factors that are kept on the device need no more than that. B is solved in a copy: a result
 * that is not finite, as from a zero on the diagonal, leaves the call to the program's LAPACK. */
#include "on_cpu.h"
#include "solve.h"
#include "solver.h"
#include "src/base/call_memory.h"
#include "src/matrix/vector.h"
#include "work.h"

struct vector_solve_task {
    struct lapack_task head;
    struct matrix factors, x; /* on the device */
    struct matrix copy;       /* of B, on the host */
};

static struct matrix host_b(const struct lapack_call *call) {
    return host_matrix(call->type, call->b, call->n, call->nrhs, call->ldb);
}

static bool plan(struct lapack_task *task) {
    struct vector_solve_task *self = (struct vector_solve_task *)task;
    self->factors = task_input(task, stored_factors(task->call, host_a(task->call)));
    self->x = arena_like(&task->arena, host_b(task->call));
    return true;
}

/* A pivot that points outside B is passed over. */
static void swap_rows(const struct lapack_call *call, struct matrix b, enum direction direction) {
    size_t size = (size_t)element_bytes(b.type);
    for (int64_t step = 0; step < b.rows && lapack_takes(call, ARG_IPIV); step++) {
        int64_t row = direction == FORWARDS ? step : b.rows - 1 - step;
        int64_t other = integer_at(call->pivots, row) - 1;
        for (int64_t col = 0; col < b.cols && other != row && other >= 0 && other < b.rows; col++) {
            char held[sizeof(double _Complex)];
            memcpy(held, element_at(b, row, col), size);
            memcpy(element_at(b, row, col), element_at(b, other, col), size);
            memcpy(element_at(b, other, col), held, size);
        }
    }
}

static enum reason run(struct lapack_task *task) {
    struct vector_solve_task *self = (struct vector_solve_task *)task;
    const struct lapack_call *call = task->call;
    self->copy =
        host_matrix(call->type, call_allocate(call->n * call->nrhs * element_bytes(call->type)),
                    call->n, call->nrhs, call->n);
    if (!self->copy.address)
        return REASON_MEMORY;
    cpu_copy(host_b(call), self->copy);
    if (!call->trans)
        swap_rows(call, self->copy, FORWARDS);
    matrix_upload(&task->up, self->copy, self->x);
    task_upload_input(task, stored_factors(call, host_a(call)), self->factors);

    matrix_follow(&task->run, &task->up);
    struct matrix triangles[2];
    int count = solve_triangles(call, self->factors, false, triangles);
    for (int i = 0; i < count; i++)
        matrix_solve_vectors(&task->run, triangles[i], self->x);
    task_send(task, self->x, self->copy);
    return REASON_NONE;
}

static bool finish(struct lapack_task *task, const struct progress *progress) {
    const struct vector_solve_task *self = (const struct vector_solve_task *)task;
    if (!task_is_finite(task, progress))
        return false;
    if (task->call->trans)
        swap_rows(task->call, self->copy, BACKWARDS);
    cpu_copy(self->copy, host_b(task->call));
    return true;
}

const struct lapack_kind vector_solve_kind = {
    sizeof(struct vector_solve_task), solve_work, plan, run, finish, .only_reads_a = true};
