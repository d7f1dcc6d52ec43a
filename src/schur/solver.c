/* The host balances A into a copy, which goes up once, and which the Schur form comes back to. So A
 * is not written until nothing can fail. */
#include "solver.h"

#include "balance.h"
#include "hessenberg.h"
#include "iteration.h"
#include "src/base/call_memory.h"
#include "src/cpu/lapack.h"
#include "src/lapack/host_numbers.h"
#include "src/lapack/norms.h"
#include "src/lapack/on_cpu.h"
#include "substitution.h"
#include "work.h"

#define LARGE_SHARE 1e-3 /* of the largest element */
#define NOISE_DEPTH 1e5  /* how far under one rounding error the noise in H may reach */

enum {
    SAMPLED_COLUMNS = 16,
    EDGE_LINES = 8,
    TREVC_COLUMNS = 129, /* of its workspace, for blocks of 64 vectors */
    TRSNA_EXTRA_COLUMNS = 6
};

struct solver_task {
    struct schur_task base;
    struct balance balance;
    struct matrix copy;   /* on the host */
    double norm, largest; /* of the balanced matrix, and of its active block */
    bool overflows[2];    /* by side: the caller's array has been sent Z instead of the vectors */

    struct hessenberg reduction;
    struct householder_work q_work;
    struct iteration iteration;
    struct matrix x, vectors;
    struct scratch vectors_scratch;
};

static bool looks_upper_triangular(struct matrix a) {
    int64_t step = ceil_div(a.cols, SAMPLED_COLUMNS);
    for (int64_t j = 0; j + 1 < a.cols; j++)
        for (int64_t i = j + 1; i < (j % step ? j + 2 : a.rows); i++)
            if (cpu_element(a, i, j) != 0)
                return false;
    return true;
}

/* LAPACK reads a triangle's eigenvalues off its diagonal. */
static enum reason screen(const struct lapack_call *call) {
    return looks_upper_triangular(host_a(call)) || looks_upper_triangular(transposed(host_a(call)))
               ? REASON_SMALL
               : REASON_NONE;
}

static bool plan(struct lapack_task *task) {
    struct solver_task *self = (struct solver_task *)task;
    const struct lapack_call *call = task->call;
    struct arena *arena = &task->arena;
    self->iteration = arena_iteration(arena, &task->capacity, call);
    arena_hessenberg(arena, &task->capacity, self->iteration.h, &self->reduction);
    if (call->schur.vectors)
        self->q_work = arena_hessenberg_q(arena, &task->capacity, call->type, call->n - 1);
    if (call->schur.vectors && !is_gees(call)) {
        self->x = arena_like(arena, self->iteration.h);
        self->vectors = arena_like(arena, self->iteration.h);
        self->vectors_scratch = arena_vectors_scratch(task);
    }
    return schur_plan(&self->base);
}

static enum reason upload_balanced(struct solver_task *self) {
    struct lapack_task *task = &self->base.head;
    const struct lapack_call *call = task->call;
    struct copiers copiers = task->task.copiers;
    struct iteration *it = &self->iteration;
    enum reason objection = find_balance(copiers, call, &self->balance);
    if (objection != REASON_NONE)
        return objection;
    int64_t sides = !!call->spectrum.jobs[LEFT] + !!call->spectrum.jobs[RIGHT];
    self->copy = backup_room(task, host_a(call),
                             sides * call->n * call->n * element_bytes(call->type), it->h);
    if (!self->copy.address)
        return REASON_MEMORY;
    copy_balanced(copiers, &self->balance, host_a(call), self->copy);
    if (call->operation == LAPACK_GEEVX && self->balance.largest > 0)
        self->norm = host_norm(copiers, self->copy, NORM_ONE);
    matrix_upload(&task->up, self->copy, it->h);

    it->active = self->balance.active;
    self->largest = schur_largest(&self->base, block_of(it->h, it->active, it->active));
    double overall =
        length(it->active) == call->n ? self->largest : schur_largest(&self->base, it->h);
    return self->norm >= 0 && is_moderate(call->type, overall) &&
                   is_moderate(call->type, self->largest)
               ? REASON_NONE
               : REASON_VALUES;
}

static bool has_large_element(struct matrix a, double largest) {
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = 0; i < a.rows; i++)
            if (complex_magnitude(cpu_element(a, i, j)) >= LARGE_SHARE * largest)
                return true;
    return false;
}

/* If so, the reflectors mix every row and column with large ones. What is small in H, as after a
 * low rank, then has errors in proportion to A's norm, in LAPACK too. */
static bool is_dense(struct matrix a, double largest) {
    if (a.rows / EDGE_LINES < 4)
        return false;
    for (int64_t i = 0; i < a.rows; i++)
        if (!has_large_element(block_of(a, between(i, i + 1), up_to(EDGE_LINES)), largest) ||
            !has_large_element(block_of(a, between(a.rows - EDGE_LINES, a.rows), between(i, i + 1)),
                               largest))
            return false;
    return true;
}

/* Small blocks are no reason to stop, now that H is on the device. */
static enum reason screen_reduced(struct solver_task *self) {
    struct lapack_task *task = &self->base.head;
    struct matrix h = self->iteration.h;
    int64_t n = h.rows, size = element_bytes(h.type);
    char *band = call_allocate(3 * n * size);
    if (!band)
        return REASON_MEMORY;
    if (!fetch_band(task, &self->iteration, up_to(n), band))
        return REASON_FAILED;
    struct range active = self->iteration.active;
    double most = is_dense(block_of(self->copy, active, active), self->largest)
                      ? NOISE_DEPTH / ulp_of(h.type)
                      : MOST_GRADING;
    enum reason reason = screen_hessenberg(host_matrix(h.type, band + size, n, n, 2), active, most);
    return reason == REASON_SMALL ? REASON_NONE : reason;
}

/* Z = Q, and zeros take the place of its reflectors. */
static void take_out_q(struct solver_task *self) {
    struct lapack_task *task = &self->base.head;
    const struct iteration *it = &self->iteration;
    struct range rows = reflected_rows(it->active), cols = {rows.begin - 1, rows.end - 1};
    struct reflectors q = {block_of(it->h, rows, cols), rows_of(self->reduction.tau, cols).address};
    if (!is_empty(it->z))
        form_hessenberg_q(&task->run, &self->q_work, q, it->active, it->z);
    clear_under(task, it->h, 2);
}

static void send_vectors(struct solver_task *self, int side) {
    struct lapack_task *task = &self->base.head;
    struct matrix t = self->iteration.h, z = self->iteration.z, result = z;
    if (!is_gees(task->call)) {
        task->run.scratch = self->vectors_scratch;
        matrix_follow(&task->run, &task->down); /* the other side's have left */
        self->overflows[side] = !find_eigenvectors(&self->base, t, side, z, self->x, self->vectors);
        result = self->overflows[side] ? z : self->vectors;
    }
    task_send(task, result, host_vectors_of(task->call, side));
}

static enum reason run(struct lapack_task *task) {
    struct solver_task *self = (struct solver_task *)task;
    const struct lapack_call *call = task->call;
    struct iteration *it = &self->iteration;
    if ((call->driver.sorts || call->driver.sense) &&
        !lapack_has_fellow(task->task.blas, call, is_gees(call) ? "trsen" : "trsna"))
        return REASON_VALUES;
    enum reason objection = upload_balanced(self);
    if (objection != REASON_NONE)
        return objection;
    reduce_to_hessenberg(&task->run, &self->reduction, it->active);
    if ((objection = screen_reduced(self)) != REASON_NONE)
        return objection;
    take_out_q(self);
    if ((objection = iterate(task, it)) != REASON_NONE)
        return objection;

    for (int side = LEFT; side <= RIGHT; side++)
        if (call->spectrum.jobs[side])
            send_vectors(self, side);
    if (it->wants_form)
        task_send(task, it->h, self->copy);
    return REASON_NONE;
}

/* LAPACK's substitution scales as it goes. */
static bool find_vectors_on_cpu(const struct solver_task *self, int side) {
    const struct lapack_call *call = self->base.head.call;
    const struct blas *blas = self->base.head.task.blas;
    struct matrix t = self->copy, v = host_vectors_of(call, side);
    int64_t count = TREVC_COLUMNS * call->n, unused = 0;
    char *work = call_allocate((count + call->n) * element_bytes(call->type));
    if (!work || !lapack_has_fellow(blas, call, "trevc3"))
        return false;
    void *reals = work + count * element_bytes(call->type), *vectors = element_at(v, 0, 0);
    return CALL_FELLOW(blas, call, "trevc3", side == LEFT ? "L" : "R", "B", &unused, &call->n,
                       element_at(t, 0, 0), &t.ld, vectors, &v.ld, vectors, &v.ld, &call->n,
                       &unused, work, &count, is_real(call->type) ? LEFT_OUT : reals,
                       is_real(call->type) ? LEFT_OUT : &call->n) == 0;
}

/* They are those of the balanced matrix, as geevx's are. */
static bool find_conditions_on_cpu(const struct solver_task *self) {
    const struct lapack_call *call = self->base.head.call;
    const struct spectrum *s = &call->spectrum;
    int64_t n = call->n, unused = 0;
    int64_t cols = call->driver.sense & SENSE_OF_VECTORS ? n + TRSNA_EXTRA_COLUMNS : 0;
    void *work = call_allocate(n * cols * element_bytes(call->type));
    void *integers_or_reals = call_allocate(2 * n * (int64_t)sizeof(int64_t));
    return work && integers_or_reals &&
           CALL_FELLOW(self->base.head.task.blas, call, "trsna", sense_letter(call), "A", &unused,
                       &n, element_at(self->copy, 0, 0), &self->copy.ld, s->vectors[LEFT],
                       &s->ld[LEFT], s->vectors[RIGHT], &s->ld[RIGHT], call->driver.rconde,
                       call->driver.rcondv, &n, &unused, work, &n, integers_or_reals) == 0;
}

static void report_balance(const struct solver_task *self) {
    const struct lapack_call *call = self->base.head.call;
    const struct balance *balance = &self->balance;
    struct matrix scale =
        host_matrix(real_type(call->type), call->schur.scale, call->n, 1, call->n);
    for (int64_t i = 0; i < call->n; i++)
        cpu_set_element(scale, i, 0,
                        i >= balance->active.begin && i < balance->active.end ? balance->scales[i]
                                                                              : balance->swaps[i]);
    set_integer((struct integers){call->driver.ilo, call->pivots.bytes}, 0,
                balance->active.begin + 1);
    set_integer((struct integers){call->driver.ihi, call->pivots.bytes}, 0, balance->active.end);
    set_real(call->driver.norm, call->type, self->norm / balance->factor);
}

static bool finish(struct lapack_task *task, const struct progress *progress) {
    const struct solver_task *self = (const struct solver_task *)task;
    struct lapack_call *call = task->call;
    if (!task_is_complete(task, progress))
        return false;
    for (int side = LEFT; side <= RIGHT; side++)
        if (self->overflows[side] && !find_vectors_on_cpu(self, side))
            return false;
    if (call->operation == LAPACK_GEEVX && call->driver.sense && !find_conditions_on_cpu(self))
        return false;

    for (int side = LEFT; side <= RIGHT; side++)
        if (call->spectrum.jobs[side])
            unbalance_vectors(task->task.copiers, &self->balance, call, side);
    if (call->schur.wants_form)
        copy_balanced(task->task.copiers, NULL, self->copy, host_a(call));
    if (call->operation == LAPACK_GEEVX)
        report_balance(self);
    call->driver.unscaling = 1 / self->balance.factor;
    return true;
}

const struct lapack_kind schur_solver_kind = {
    sizeof(struct solver_task), schur_driver_work, plan, run, finish, screen};
