#include "iteration.h"

#include <math.h>

#include "src/base/call_memory.h"
#include "src/lapack/host_numbers.h"
#include "src/lapack/on_cpu.h"
#include "window/deflation.h"

enum {
    PATIENCE = 4,                /* deflations that find nothing, before exceptional shifts */
    MOST_STALLS = 60,            /* and before giving up */
    LEAST_DEFLATION = 40,        /* the order of its window */
    DEFLATION_VOLUME = 170,      /* the cube of that order, for each row that is left */
    WINDOW_PER_BULGE = 6,        /* a chain fills half of its window */
    SHIFT_ROOM = 2 * MOST_WINDOW /* in elements */
};

/* The CPU does blocks smaller than this as quickly, however many there are. */
enum { LEAST_BLOCK = 200 };

static double magnitude_at(struct matrix h, int64_t row, int64_t col) {
    return complex_magnitude(cpu_element(h, row, col));
}

enum reason screen_hessenberg(struct matrix h, struct range rows, double most_grading) {
    enum reason reason = REASON_SMALL;
    double least = INFINITY, most = 0;
    for (int64_t i = rows.begin + 1, top = rows.begin; i < rows.end; i++) {
        double beside = magnitude_at(h, i - 1, i - 1) + magnitude_at(h, i, i);
        double below = magnitude_at(h, i, i - 1);
        if (below <= ulp_of(h.type) * beside) {
            top = i;
            least = INFINITY;
            most = 0;
            continue;
        }
        double size = larger(below, magnitude_at(h, i - 1, i));
        least =
            smaller(least, size + smaller(magnitude_at(h, i - 1, i - 1), magnitude_at(h, i, i)));
        most = larger(most, size + beside);
        if (most > most_grading * least)
            return REASON_VALUES;
        if (i - top >= LEAST_BLOCK)
            reason = REASON_NONE;
    }
    return reason;
}

/* The order of the blocks that kernels hold in shared memory. */
static int64_t window_order(const struct kernel_family *family, enum element_type type) {
    int64_t size = element_bytes(type);
    return min64(tuning.schur_window,
                 family->id == FAMILY_HOPPER ? HOPPER_WINDOW(size) : PORTABLE_WINDOW(size));
}

struct iteration arena_iteration(struct arena *arena, const struct gpu_capacity *capacity,
                                 const struct lapack_call *call) {
    int64_t n = call->n, size = element_bytes(call->type);
    struct iteration it = {.active = active_rows(call), .wants_form = call->schur.wants_form};
    it.h = arena_matrix(arena, call->type, n, n);
    it.z = arena_matrix(arena, call->type, n, call->schur.vectors ? n : 0);
    it.band = (struct matrix){arena_bytes(arena, 3 * n * size), 3, n, 3, call->type};
    it.window = window_order(capacity->family, call->type);
    it.shifts = arena_bytes(arena, size * (SHIFT_ROOM + MOST_CHAINS * MOST_WINDOW * MOST_WINDOW));
    it.unitary = it.shifts + (uint64_t)(size * SHIFT_ROOM);
    return it;
}

static struct windows no_windows(const struct iteration *it) {
    return (struct windows){it->h.address, it->unitary, (int32_t)it->h.ld};
}

static void launch_outside(struct matrix_stream *stream, enum element_type type, int count,
                           const struct outside_args *args) {
    int64_t strips = 0;
    for (int i = 0; i < count; i++) {
        struct range after = {args->at.first[i] + args->at.order[i], args->cols_end};
        struct range before = {args->rows_begin, args->at.first[i]};
        strips = max64(strips, ceil_div(length(after), WINDOW_STRIP) +
                                   ceil_div(length(before), WINDOW_STRIP));
    }
    strips += ceil_div(args->z_end - args->z_begin, WINDOW_STRIP);
    struct launch launch = launch_of(KERNEL_schur_outside_s + type, strips, count, args);
    if (strips > 0)
        matrix_launch(stream, &launch);
}

/* One window's rows cross another's columns, so several take two launches. */
static void update_outside(struct matrix_stream *stream, const struct iteration *it,
                           const struct windows *at, int count, struct range block) {
    struct range reach = it->wants_form ? up_to(it->h.rows) : block;
    struct outside_args args = {*at, .cols_end = (int32_t)reach.end,
                                .rows_begin = (int32_t)it->h.rows};
    if (count > 1) {
        launch_outside(stream, it->h.type, count, &args);
        args.cols_end = 0;
    }
    args.rows_begin = (int32_t)reach.begin;
    if (!is_empty(it->z)) {
        args.z = it->z.address;
        args.z_begin = (int32_t)it->active.begin;
        args.z_end = (int32_t)it->active.end;
    }
    launch_outside(stream, it->h.type, count, &args);
}

/* Each chain is a window's length behind the one before it. */
static void sweep(struct matrix_stream *stream, const struct iteration *it, struct range block,
                  int64_t bulges) {
    int64_t most = min64(it->window / WINDOW_PER_BULGE, CHAIN_BULGES);
    int64_t chains = min64(ceil_div(bulges, most), MOST_CHAINS);
    int64_t each = min64(ceil_div(bulges, chains), most);
    int64_t steps = it->window - 3 * each - 1, tail = 3 * (each - 1);
    int64_t last_lead = block.end - 2 + tail + (chains - 1) * it->window;
    for (int64_t first_lead = block.begin; first_lead <= last_lead; first_lead += steps) {
        struct bulges_args args = {no_windows(it), it->shifts, (int32_t)block.begin,
                                   (int32_t)block.end, (int32_t)steps};
        int count = 0;
        for (int64_t chain = 0; chain < chains; chain++) {
            int64_t lead = first_lead - chain * it->window;
            if (lead + steps <= block.begin || lead - tail > block.end - 2)
                continue;
            struct range rows = intersect(block, between(lead - tail - 1, lead + steps + 3));
            args.at.first[count] = (int32_t)rows.begin;
            args.at.order[count] = (int32_t)length(rows);
            args.lead[count] = (int32_t)lead;
            args.first_bulge[count] = (int32_t)(chain * each);
            args.bulges[count++] = (int32_t)min64(each, bulges - chain * each);
        }
        matrix_launch_typed(stream, KERNEL_schur_bulges_s, it->h.type, count, &args);
        update_outside(stream, it, &args.at, count, block);
    }
}

bool fetch_band(struct lapack_task *task, const struct iteration *it, struct range rows,
                void *band) {
    int64_t n = length(rows), bytes = 3 * n * element_bytes(it->h.type);
    for (int64_t below = -1; below <= 1; below++) {
        struct range cols = intersect(up_to(n), between(-below, n - below));
        struct matrix square = block_of(block_of(it->h, rows, rows),
                                        between(cols.begin + below, cols.end + below), cols);
        matrix_copy(&task->run, diagonal_of(square),
                    block_of(it->band, between(below + 1, below + 2), cols));
    }
    return task_fetch(task, it->band.address, band, bytes);
}

static bool allocate(const struct iteration *it, struct deflation *job) {
    int64_t size = element_bytes(job->type), rows = length(it->active);
    job->band = call_allocate(3 * rows * size);
    job->window = call_allocate(it->window * (it->window + 1) * size);
    job->shifts = call_allocate((SHIFT_ROOM + it->window * WINDOW_PITCH(it->window)) * size);
    job->work = call_allocate(deflation_work_bytes(rows, it->window));
    if (!job->band || !job->window || !job->shifts || !job->work)
        return false;
    memset(job->shifts, 0, (size_t)(SHIFT_ROOM * size));
    job->unitary = (char *)job->shifts + SHIFT_ROOM * size;
    return true;
}

/* For each row that converges, a deflation costs the square of its window, and sweeps cost the rows
 * over that. A complex deflation costs twice as much, beside its sweeps. */
static int64_t deflation_order(const struct iteration *it, int64_t rows, int64_t stalls) {
    if (stalls >= PATIENCE)
        return it->window;
    int64_t order = LEAST_DEFLATION;
    while (order * order * order * type_sizes[it->h.type].parts < DEFLATION_VOLUME * rows)
        order += 4;
    return min64(order, it->window);
}

/* Looks at the last of the rows that have not converged, and brings H and Z up to date. */
static bool deflate(struct lapack_task *task, const struct iteration *it, struct range rows,
                    int64_t window, struct deflation *job) {
    int64_t order = min64(window, length(rows)), size = element_bytes(job->type);
    struct range inside = {rows.end - order, rows.end};
    struct matrix host = host_matrix(job->type, job->window, order, order + 1, order);
    task_send(task, block_of(it->h, inside, inside), cols_of(host, between(1, order + 1)));
    job->rows = (int)length(rows);
    job->order = (int)order;
    if (!fetch_band(task, it, rows, job->band) ||
        !(is_real(job->type) ? deflate_real : deflate_complex)(job))
        return false;

    bool has_changed = job->end < job->rows;
    if (has_changed) {
        struct range cols = intersect(rows, between(inside.begin - 1, inside.end));
        matrix_upload(&task->up, cols_of(host, between(host.cols - length(cols), host.cols)),
                      block_of(it->h, inside, cols));
    }
    task_supply(task, job->shifts, it->shifts,
                (SHIFT_ROOM + (has_changed ? order * WINDOW_PITCH(order) : 0)) * size);
    int64_t top = rows.begin + job->top;
    if (job->needs_split)
        matrix_fill(&task->run, 0, 0,
                    block_of(it->h, between(top, top + 1), between(top - 1, top)));
    struct windows at = no_windows(it);
    at.first[0] = (int32_t)inside.begin;
    at.order[0] = (int32_t)order;
    if (has_changed)
        update_outside(&task->run, it, &at, 1, rows);
    return true;
}

enum reason iterate(struct lapack_task *task, const struct iteration *it) {
    struct matrix imaginary = host_imaginary(task->call);
    struct deflation job = {it->h.type};
    if (!allocate(it, &job))
        return REASON_MEMORY;
    if (!is_empty(imaginary)) {
        memset(element_at(imaginary, 0, 0), 0, (size_t)(imaginary.rows * element_bytes(job.type)));
        job.imaginary = element_at(imaginary, it->active.begin, 0);
    }
    task->up.finite_only = false; /* the call's own input has been looked at */
    int64_t stalls = 0;
    for (struct range rows = it->active; length(rows) > 0; rows.end = rows.begin + job.end) {
        job.is_stalled = stalls % PATIENCE == PATIENCE - 1;
        int64_t window = deflation_order(it, length(rows), stalls);
        if (stalls == MOST_STALLS || !deflate(task, it, rows, window, &job))
            return REASON_VALUES;
        int64_t converged = job.rows - job.end;
        stalls = converged ? 0 : stalls + 1;

        /* After a good yield another deflation costs less than a sweep, and it finishes any block
         * that fits its window. */
        struct range block = {rows.begin + job.top, rows.begin + job.end};
        if (100 * converged <= tuning.deflation_percent * window && length(block) > window &&
            job.bulges > 0)
            sweep(&task->run, it, block, job.bulges);
    }

    struct matrix diagonal = {it->band.address, it->h.rows, 1, it->h.rows, job.type};
    matrix_copy(&task->run, transposed(diagonal_of(it->h)), diagonal);
    task_send(task, diagonal, host_values(task->call));
    return REASON_NONE;
}
