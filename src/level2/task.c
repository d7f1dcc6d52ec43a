/* The result reaches y only if all of it is finite. Otherwise the CPU computes the whole call, and
 * raises its own exceptions. */
#include "task.h"

#include "src/base/call_memory.h"
#include "src/base/finite.h"
#include "src/matrix/vector.h"
#include "src/route/route.h"

struct vector_task {
    struct task task;
    const struct vector_call *call;
    struct gpu_capacity capacity;
    struct matrix_stream kernels;
    struct matrix x, y; /* on the device */
    device_address sums;
    struct matrix result; /* on the host */
};

static bool is_triangle(struct matrix a) {
    return a.fill == FILL_TRIANGULAR || a.fill == FILL_UNIT;
}

static double vector_bytes(struct matrix x) {
    return (double)(x.rows * element_bytes(x.type));
}

static struct matrix as_vector(struct matrix column) {
    return host_vector(column.type, element_at(column, 0, 0), column.rows,
                       column.transposed ? column.ld : 1);
}

bool vector_call_of(const struct product *product, struct vector_call *call) {
    int side = product->size[RIGHT] == 1 ? RIGHT : LEFT;
    struct matrix x = product->operand[0][side], y = product->c.view;
    if (product->size[side] != 1 || product->c.type > TYPE_Z || product_is_empty(product) ||
        (x.conjugate && type_sizes[x.type].parts == 2))
        return false;
    *call = (struct vector_call){product->operand[0][!side],
                                 as_vector(transposed(x)),
                                 as_vector(side == RIGHT ? y : transposed(y)),
                                 {product->alpha[0], product->alpha[1]},
                                 {product->c.beta[0], product->c.beta[1]}};
    return true;
}

double vector_call_flops(const struct vector_call *call) {
    int64_t parts = type_sizes[call->a.type].parts;
    return (double)(call->a.rows * call->a.cols) * (double)(parts * parts) *
           (is_triangle(call->a) ? 1 : 2);
}

/* The CPU reads a symmetric matrix once, and we read it twice. Its trsv has one thread. */
static void work(const struct task *task, struct cost *cost) {
    const struct vector_call *call = ((const struct vector_task *)task)->call;
    double all = vector_bytes(call->y) * (double)call->a.cols;
    double stored = call->a.fill == FILL_GENERAL ? all : all / 2;
    add_cpu_work(cost, &(struct cpu_work){call->a.type, .bytes = stored, .footprint = stored,
                                          .threads = call->solves});
    struct gpu_work gpu = {
        call->a.type,
        .up = vector_bytes(call->x) + (is_zero(call->beta) ? 0 : vector_bytes(call->y)),
        .down = vector_bytes(call->y), .read = is_triangle(call->a) ? all / 2 : all, .launches = 4};
    if (call->solves)
        count_vector_solve(&gpu, (double)call->a.rows);
    add_gpu_work(cost, &gpu);
}

static int64_t lay_out(struct vector_task *self, device_address memory) {
    const struct matrix *a = &self->call->a;
    struct arena arena = {memory};
    self->x = arena_matrix(&arena, a->type, a->cols, 1);
    self->y = is_triangle(*a) ? self->x : arena_matrix(&arena, a->type, a->rows, 1);
    self->sums = self->call->solves ? 0 : arena_vector_sums(&arena, &self->capacity, *a);
    return arena.used;
}

static int64_t plan(struct task *task, struct gpu_capacity capacity) {
    struct vector_task *self = (struct vector_task *)task;
    self->capacity = capacity;
    int64_t bytes = lay_out(self, 0);
    return bytes <= capacity.memory ? bytes : 0;
}

/* Its address is zero if there is no memory. */
static struct matrix room_for(struct matrix x) {
    return host_matrix(x.type, call_allocate(x.rows * element_bytes(x.type)), x.rows, 1, x.rows);
}

static struct matrix as_column(struct matrix adjacent) {
    return host_matrix(adjacent.type, element_at(adjacent, 0, 0), adjacent.rows, 1, adjacent.rows);
}

static void copy_vector(struct matrix from, struct matrix to) {
    int64_t size = element_bytes(from.type);
    bool are_adjacent = (!from.transposed || from.ld == 1) && (!to.transposed || to.ld == 1);
    int64_t run = are_adjacent ? from.rows : 1;
    for (int64_t i = 0; i < from.rows; i += run)
        memcpy(element_at(to, i, 0), element_at(from, i, 0), (size_t)(run * size));
}

static bool upload(struct matrix_stream *up, struct matrix x, struct matrix device) {
    struct matrix column = x.ld == 1 ? as_column(x) : room_for(x);
    if (!column.address)
        return false;
    if (x.ld != 1)
        copy_vector(x, column);
    matrix_upload(up, column, device);
    return true;
}

/* If the CPU could start again without y, the result goes straight there. */
static bool is_direct(const struct vector_call *call) {
    return is_zero(call->beta) && call->y.ld == 1 && !is_triangle(call->a);
}

static enum reason begin(struct task *task, struct queue *queue) {
    struct vector_task *self = (struct vector_task *)task;
    const struct vector_call *call = self->call;
    struct matrix_stream up = {queue, STREAM_UP};
    self->kernels = (struct matrix_stream){queue, STREAM_RUN, &self->capacity};
    lay_out(self, queue_workspace(queue).memory);
    self->result = is_direct(call) ? as_column(call->y) : room_for(call->y);
    if (!self->result.address || !upload(&up, call->x, self->x) ||
        (!is_zero(call->beta) && !upload(&up, call->y, self->y)))
        return REASON_MEMORY;

    struct matrix a = kept_view(&task->kept, call->a);
    double _Complex alpha = __builtin_complex(call->alpha[0], call->alpha[1]),
                    beta = __builtin_complex(call->beta[0], call->beta[1]);
    matrix_follow(&self->kernels, &up);
    if (call->solves)
        matrix_solve_vectors(&self->kernels, a, self->x);
    else
        matrix_multiply_vector(&self->kernels, alpha, a, self->x, a.fill == FILL_UNIT ? 1 : beta,
                               self->y, self->sums);
    return REASON_NONE;
}

static enum reason run(struct task *task, struct queue *queue) {
    const struct vector_task *self = (const struct vector_task *)task;
    struct matrix_stream down = {queue, STREAM_DOWN};
    matrix_follow(&down, &self->kernels);
    matrix_download(&down, self->y, self->result);
    return REASON_NONE;
}

static bool finish(struct task *task, const struct progress *progress) {
    const struct vector_task *self = (const struct vector_task *)task;
    if (progress->failed || !progress->downloads || progress->findings & (HAS_INFINITY | HAS_NAN))
        return false;
    if (!is_direct(self->call))
        copy_vector(self->result, self->call->y);
    return true;
}

static int inputs(const struct task *task, struct matrix list[MOST_KEPT_INPUTS]) {
    list[0] = ((const struct vector_task *)task)->call->a;
    return 1;
}

struct outcome route_vector_call(const char *name, const struct vector_call *call,
                                 struct blas *blas) {
    static const struct task_kind kind = {
        plan, run, finish, .inputs = inputs, .begin = begin, .needs_copy = true};
    struct vector_task self = {
        {&kind, name, blas, work, .empty = is_zero(call->alpha), .caller = call->caller}, call};
    return route(&self.task);
}
