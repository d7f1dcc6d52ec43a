#include "substitution.h"

/* The kernel takes upper forms. An adjoint is one with its rows and columns in reverse order. */
static struct strided strided_of(struct matrix a, bool reverses_rows, bool reverses_cols) {
    int32_t steps[2] = {1, (int32_t)a.ld};
    int32_t row_step = steps[a.transposed], col_step = steps[!a.transposed];
    return (struct strided){
        address_of(a, reverses_rows ? a.rows - 1 : 0, reverses_cols ? a.cols - 1 : 0),
        reverses_rows ? -row_step : row_step, reverses_cols ? -col_step : col_step, a.conjugate};
}

static void substitute(struct matrix_stream *stream, const struct sylvester *e, bool for_vectors) {
    struct sylvester_args args = {
        .a = strided_of(e->a, e->a.transposed, e->a.transposed),
        .b = strided_of(e->b, e->b.transposed, e->b.transposed),
        .x = strided_of(e->x, e->a.transposed, e->b.transposed),
        .perturbed = e->perturbed,
        .least_pivot = e->least_pivot,
        .rows = (int32_t)e->x.rows,
        .cols = (int32_t)e->x.cols,
        .sign = e->sign,
        .for_vectors = for_vectors,
    };
    int64_t col_tiles = ceil_div(e->x.cols, SYLVESTER_TILE);
    int64_t steps = col_tiles + (for_vectors ? 0 : ceil_div(e->x.rows, SYLVESTER_TILE) - 1);
    matrix_fill(stream, 0, 0, (struct matrix){e->perturbed, 1, 1, 1, TYPE_S});
    for (; args.step < steps; args.step++) {
        struct launch launch = launch_of(KERNEL_sylvester_s + e->x.type, col_tiles,
                                         args.step ? steps - args.step : 1, &args);
        matrix_launch(stream, &launch);
    }
}

void solve_sylvester(struct matrix_stream *stream, const struct sylvester *equation) {
    substitute(stream, equation, false);
}

/* X becomes the triangle of T's right eigenvectors, or its left ones for adjoint(T). */
static void solve_for_vectors(struct matrix_stream *stream, struct matrix t, struct matrix x,
                              device_address word) {
    matrix_fill(stream, 0, 0, x);
    substitute(stream,
               &(struct sylvester){t, t, x, -1, small_number(t.type) * (double)t.rows, word}, true);
}

struct scratch arena_vectors_scratch(struct lapack_task *task) {
    int64_t n = task->call->n;
    return arena_scratch(&task->arena, &task->capacity, task->call->type, n, n,
                         min64(n, tuning.reflected_columns));
}

bool find_eigenvectors(struct schur_task *task, struct matrix t, int side, struct matrix z,
                       struct matrix room, struct matrix vectors) {
    struct matrix_stream *run = &task->head.run;
    solve_for_vectors(run, side == LEFT ? adjoint(t) : t, is_empty(z) ? vectors : room, task->word);
    if (!is_empty(z)) {
        matrix_follow(run, &task->head.up);
        matrix_multiply(run, 1, z, side == LEFT ? lower_of(room) : upper_of(room), 0, vectors);
    }
    if (!sums_are_safe(vectors.type, schur_largest(task, vectors)))
        return false;
    struct unit_vectors_args args = {t.address, vectors.address, (int32_t)vectors.ld,
                                     (int32_t)vectors.cols};
    matrix_launch_typed(run, KERNEL_unit_vectors_s, vectors.type, vectors.cols, &args);
    return true;
}
