/* A = U * S * V^H, and least squares by it. A wide matrix is decomposed as its adjoint, whose left
 * side is the caller's right. The sides here are those of the tall one. */
#include <float.h>

#include "order.h"
#include "reduction.h"
#include "screen.h"
#include "transform.h"

struct svd_task {
    struct eigen_task base;
    bool is_wide, has_qr;
    struct matrix given; /* as the caller stores it */
    struct matrix tall;  /* = Q * R, and R is what is reduced; or else it is reduced itself */
    device_address tau;  /* of that Q */
    struct reduction reduction;
    struct transform q, reductions[2];
    struct tree tree;
    struct matrix vectors[2]; /* empty if they are not wanted */
    struct matrix chased;     /* where a side's vectors undergo the chase, if there is one */
    struct matrix b, y;       /* of least squares */
};

static const struct lapack_call *call_of(const struct svd_task *self) {
    return self->base.head.call;
}

/* The caller's memory for a side's vectors, with a column for each. */
static struct matrix vectors_on_host(const struct svd_task *self, int side) {
    const struct lapack_call *call = call_of(self);
    const struct spectrum *s = &call->spectrum;
    int theirs = side ^ self->is_wide;
    enum vectors_job job = s->jobs[theirs];
    int64_t size = theirs == LEFT ? call->m : call->n;
    int64_t count = job == VECTORS_NONE ? 0 : job == VECTORS_ALL ? size : min64(call->m, call->n);
    void *data = job == VECTORS_OVER_A ? call->a : s->vectors[theirs];
    int64_t ld = job == VECTORS_OVER_A ? call->lda : s->ld[theirs];
    return theirs == LEFT ? host_matrix(call->type, data, size, count, ld)
                          : adjoint(host_matrix(call->type, data, count, size, ld));
}

static void allocate_results(struct svd_task *self, struct arena *arena, const bool wanted[2]) {
    const struct lapack_call *call = call_of(self);
    int64_t m = self->tall.rows, n = self->tall.cols;
    for (int side = LEFT; side <= RIGHT; side++) {
        self->vectors[side] = call->nrhs ? arena_matrix(arena, call->type, n, n)
                                         : arena_like(arena, vectors_on_host(self, side));
        self->reductions[side] = arena_transform(arena, &self->base, n);
    }
    self->tree = arena_tree(arena, call, self->reduction.matrices.bands, wanted);
    if (self->reduction.by_band && (wanted[LEFT] || wanted[RIGHT]))
        self->chased = arena_matrix(arena, call->type, n, n);
    self->b = arena_matrix(arena, call->type, m, call->nrhs);
    self->y = arena_matrix(arena, call->type, n, call->nrhs);
}

static void allocate(struct svd_task *self, struct arena *arena) {
    struct eigen_task *task = &self->base;
    const struct lapack_call *call = call_of(self);
    int64_t m = max64(call->m, call->n), n = min64(call->m, call->n);
    self->is_wide = call->m < call->n;
    self->has_qr = starts_with_qr(m, n);
    eigen_allocate(task, arena, m, n,
                   max64(max64(n, call->nrhs), vectors_on_host(self, LEFT).cols));
    bool wanted[2];
    for (int side = LEFT; side <= RIGHT; side++)
        wanted[side] = call->nrhs || !is_empty(vectors_on_host(self, side));
    struct matrix reduced = {.rows = self->has_qr ? n : m, .cols = n, .type = call->type};
    self->reduction = arena_reduction(arena, &task->head.capacity, reduced, m, wanted);
    self->tall = self->reduction.matrices.a;
    if (self->has_qr) {
        self->tall = arena_matrix(arena, call->type, m, n);
        self->tau = arena_bytes(arena, n * element_bytes(call->type));
        self->q = arena_transform(arena, task, n);
    }
    self->given = self->is_wide ? arena_like(arena, host_a(call)) : self->tall;
    allocate_results(self, arena, wanted);
}

static bool plan(struct lapack_task *task) {
    allocate((struct svd_task *)task, &task->arena);
    return eigen_is_countable(task->call);
}

static enum reason load(struct svd_task *self) {
    struct eigen_task *task = &self->base;
    reduction_clear(&task->head.run, &self->reduction);
    matrix_upload(&task->head.up, host_a(call_of(self)), self->given);
    matrix_follow(&task->head.run, &task->head.up);
    if (self->is_wide)
        matrix_copy(&task->head.run, adjoint(self->given), self->tall);
    return reduction_prepare(task, &self->reduction, self->tall);
}

/* Least squares takes B out of one side's basis. */
static enum reflection use_of(const struct svd_task *self, int side) {
    bool solves = call_of(self)->operation == LAPACK_GELSD;
    return solves && side == (self->is_wide ? RIGHT : LEFT) ? BY_Q_ADJOINT : BY_Q;
}

static void decompose(struct svd_task *self) {
    struct eigen_task *task = &self->base;
    struct matrix r = self->reduction.matrices.a;
    if (self->has_qr) {
        householder_factor(&task->head.run, &task->applying, self->tall, self->tau);
        matrix_copy(&task->head.run, upper_of(rows_of(self->tall, up_to(r.rows))), r);
    }
    reduction_run(&task->head.run, &task->head.urgent, &self->reduction);
    for (int side = RIGHT; side >= LEFT; side--)
        if (!is_empty(self->vectors[side]))
            transform_prepare(task, &self->reductions[side],
                              reduction_reflectors(&self->reduction, side), use_of(self, side));
    if (self->has_qr && !is_empty(self->vectors[LEFT]))
        transform_prepare(task, &self->q, (struct reflectors){self->tall, self->tau},
                          use_of(self, LEFT));
    tree_solve(&task->head.run, &self->tree, &self->reduction.survey);
}

static enum reason send_values(struct svd_task *self) {
    enum reason reason = order_values(&self->base, &self->tree, false);
    if (reason == REASON_NONE)
        eigen_send_values(&self->base, 1 / self->reduction.survey.factor, self->tree.values);
    return reason;
}

/* From the bidiagonal matrix's or the band's basis to A's, or with the adjoint the other way. */
static void change_basis(struct svd_task *self, int side, enum reflection how, struct matrix c) {
    struct eigen_task *task = &self->base;
    bool by_qr = side == LEFT && self->has_qr;
    struct pivots pivots = self->reduction.pivoting.sides[side];
    if (how == BY_Q_ADJOINT)
        matrix_swap_rows(&task->head.run, c, pivots, FORWARDS);
    if (by_qr && how == BY_Q_ADJOINT)
        transform_apply(task, &self->q, how, c);
    transform_apply(task, &self->reductions[side], how,
                    by_qr ? rows_of(c, up_to(self->tall.cols)) : c);
    if (by_qr && how == BY_Q)
        transform_apply(task, &self->q, how, c);
    if (how == BY_Q)
        matrix_swap_rows(&task->head.run, c, pivots, BACKWARDS);
}

/* The first `count` vectors of the bidiagonal matrix or the band, in the corner of an identity. */
static struct matrix place_vectors(struct svd_task *self, int side, int64_t count,
                                   device_address divisors) {
    struct matrix_stream *run = &self->base.head.run;
    struct matrix corner = block_of(self->vectors[side], up_to(self->tall.cols), up_to(count));
    matrix_fill(run, 1, 0, self->vectors[side]);
    struct matrix x = self->reduction.by_band ? cols_of(self->chased, up_to(count)) : corner;
    struct real_vectors vectors = tree_vectors(run, &self->tree, side, up_to(count));
    vectors.lists.divisors = divisors;
    reduction_take_vectors(run, &self->reduction, side, vectors, x);
    if (self->reduction.by_band)
        matrix_copy(run, x, corner);
    return corner;
}

static void send_vectors(struct svd_task *self, int side) {
    struct matrix x = self->vectors[side], host = vectors_on_host(self, side);
    place_vectors(self, side, self->tall.cols, 0);
    for (struct range left = up_to(x.cols), cols;
         next_piece(&left, eigen_piece_cols(x), false, &cols);) {
        change_basis(self, side, BY_Q, cols_of(x, cols));
        task_send(&self->base.head, cols_of(x, cols), cols_of(host, cols));
    }
}

static enum reason run_svd(struct svd_task *self) {
    struct eigen_task *task = &self->base;
    const struct lapack_call *call = call_of(self);
    decompose(self);

    const enum vectors_job *jobs = call->spectrum.jobs;
    for (int side = LEFT; side <= RIGHT; side++) {
        struct matrix x = self->vectors[side], host = vectors_on_host(self, side);
        if (jobs[side ^ self->is_wide] == VECTORS_OVER_A &&
            !eigen_keep(task, host, x, (struct mark){0}))
            return REASON_MEMORY;
    }
    enum reason reason = send_values(self);
    for (int side = RIGHT; side >= LEFT && reason == REASON_NONE; side--)
        if (!is_empty(self->vectors[side]))
            send_vectors(self, side);
    return reason;
}

/* As LAPACK's lalsd. */
static int64_t count_rank(const struct svd_task *self) {
    double rcond = call_of(self)->spectrum.rcond;
    if (!(rcond > 0 && rcond < 1))
        rcond = (self->base.values.type == TYPE_D ? DBL_EPSILON : FLT_EPSILON) / 2;
    int64_t rank = 0;
    while (rank < self->tall.cols &&
           eigen_value(&self->base, rank) > rcond * eigen_value(&self->base, 0))
        rank++;
    return rank;
}

/* X = V * inverse(S) * U^H * B. Any rows under X keep the residual, in another basis. */
static enum reason run_least_squares(struct svd_task *self) {
    struct eigen_task *task = &self->base;
    struct matrix_stream *run = &task->head.run;
    const struct lapack_call *call = call_of(self);
    int from = self->is_wide ? RIGHT : LEFT, to = self->is_wide ? LEFT : RIGHT;
    struct matrix host = host_matrix(call->type, call->b, self->b.rows, call->nrhs, call->ldb);
    struct matrix given = rows_of(self->b, up_to(call->m)), x = rows_of(self->b, up_to(call->n));
    struct matrix top = rows_of(self->b, up_to(self->tall.cols));
    if (!eigen_keep(task, rows_of(host, up_to(call->m)), self->b, (struct mark){0}))
        return REASON_MEMORY;
    matrix_upload(&task->head.up, rows_of(host, up_to(call->m)), given);
    double a_factor = self->reduction.survey.factor, b_factor = eigen_normalise(task, given);
    if (b_factor == 0 || !__builtin_isnormal(a_factor / b_factor))
        return REASON_VALUES;

    decompose(self);
    enum reason reason = send_values(self);
    if (reason != REASON_NONE)
        return reason;
    change_basis(self, from, BY_Q_ADJOINT, given);
    if (!matrix_host_wait(&task->head.down, matrix_mark(&task->head.down)))
        return REASON_FAILED;
    int64_t rank = count_rank(self);
    struct matrix y = rows_of(self->y, up_to(rank));
    if (rank > 0) {
        struct matrix u = place_vectors(self, from, rank, self->tree.values.address);
        matrix_multiply(run, 1, adjoint(u), top, 0, y);
        matrix_fill(run, 0, 0, x);
        matrix_multiply(run, 1, place_vectors(self, to, rank, 0), y, 0, top);
        change_basis(self, to, BY_Q, x);
        numbers_scale(run, a_factor / b_factor, x);
        numbers_scale(run, 1 / b_factor, rows_of(self->b, between(x.rows, self->b.rows)));
    } else {
        matrix_fill(run, 0, 0, self->b);
    }
    task_send(&task->head, self->b, host);
    set_integer((struct integers){call->spectrum.found, call->pivots.bytes}, 0, rank);
    return REASON_NONE;
}

static enum reason run(struct lapack_task *task) {
    struct svd_task *self = (struct svd_task *)task;
    eigen_start(&self->base);
    enum reason reason = load(self);
    return reason != REASON_NONE ? reason
                                 : (call_of(self)->nrhs ? run_least_squares : run_svd)(self);
}

const struct lapack_kind svd_kind = {
    sizeof(struct svd_task), spectral_work, plan, run, eigen_finish, eigen_screen};
