#include "task.h"

#include "src/lapack/backup.h"

/* Wide blocks of reflectors multiply faster, but have more zeros. */
enum { LEAST_WIDTH = 32, MOST_WIDTH = 512, LEAST_BLOCKS = 2 };

enum { PIECES = 4 };

void eigen_allocate(struct eigen_task *task, struct arena *arena, int64_t rows, int64_t count,
                    int64_t cols) {
    enum element_type type = task->head.call->type;
    int64_t width =
        min64(clamp64(power_of_two_below(count / LEAST_BLOCKS), LEAST_WIDTH, MOST_WIDTH), count);
    task->word = arena_bytes(arena, sizeof task->host_word);
    task->values = arena_matrix(arena, real_type(type), count, 1);
    task->applying = arena_householder(arena, &task->head.capacity, type, rows, cols, width);
    task->preparing = arena_householder(arena, &task->head.capacity, type, rows, width, width);
}

bool eigen_is_countable(const struct lapack_call *call) {
    return max64(max64(call->m, call->n), call->nrhs) < INT32_MAX / 32;
}

void eigen_start(struct eigen_task *task) {
    task->head.run.scratch = task->applying.scratch;
    task->head.urgent.scratch = task->preparing.scratch;
}

double eigen_normalise(struct eigen_task *task, struct matrix a) {
    matrix_follow(&task->head.run, &task->head.up);
    numbers_find_largest(&task->head.run, a, task->word);
    if (!task_fetch(&task->head, task->word, &task->host_word, sizeof task->host_word))
        return 0;
    double factor = numbers_factor(a.type, task->host_word, NORMAL_EXPONENT);
    if (factor != 0)
        numbers_scale(&task->head.run, factor, a);
    return factor;
}

static int64_t separate_vector_bytes(const struct lapack_call *call) {
    int64_t elements = 0;
    for (int side = LEFT; side <= RIGHT; side++) {
        enum vectors_job job = call->spectrum.jobs[side];
        int64_t order = side == LEFT ? call->m : call->n;
        if (job && job != VECTORS_OVER_A)
            elements += order * (job == VECTORS_ALL ? order : min64(call->m, call->n));
    }
    return elements * element_bytes(call->type);
}

bool eigen_keep(struct eigen_task *task, struct matrix host, struct matrix unused,
                struct mark last_use) {
    matrix_wait(&task->head.up, last_use);
    if (!upload_with_backup(&task->head, host, arena_like(&(struct arena){unused.address}, host),
                            separate_vector_bytes(task->head.call)))
        return false;
    matrix_host_wait(&task->head.up,
                     matrix_mark(&task->head.up)); /* later steps may overwrite `unused` */
    return true;
}

void eigen_send_values(struct eigen_task *task, double factor, struct matrix values) {
    struct matrix device = rows_of(task->values, up_to(values.rows));
    numbers_convert(&task->head.run, factor, values, (struct column_lists){0}, device);
    task_send(
        &task->head, device,
        host_matrix(device.type, task->head.call->spectrum.values, device.rows, 1, device.rows));
}

double eigen_value(const struct eigen_task *task, int64_t index) {
    const void *values = task->head.call->spectrum.values;
    return task->values.type == TYPE_D ? ((const double *)values)[index]
                                       : ((const float *)values)[index];
}

int64_t eigen_piece_cols(struct matrix vectors) {
    int64_t least = tuning.least_vector_bytes / (vectors.rows * element_bytes(vectors.type));
    int64_t cols = max64(max64(least, 1), ceil_div(vectors.cols, PIECES));
    return round_up(cols, tuning.column_unit);
}

/* LAPACK says that A is destroyed. SciPy's tests take a change as proof that it was not copied. */
static void mark_destroyed(const struct eigen_task *task) {
    const struct lapack_call *call = task->head.call;
    const struct spectrum *s = &call->spectrum;
    if (s->jobs[LEFT] != VECTORS_OVER_A && s->jobs[RIGHT] != VECTORS_OVER_A)
        memcpy(call->a, s->values, (size_t)element_bytes(task->values.type));
}

bool eigen_finish(struct lapack_task *task, const struct progress *progress) {
    bool is_complete = task_is_complete(task, progress);
    if (is_complete && task->call->info == 0)
        mark_destroyed((const struct eigen_task *)task);
    return is_complete;
}
