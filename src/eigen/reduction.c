#include "reduction.h"

#include "numbers.h"

/* Two stages are faster from these orders on: for an SVD, and for a Hermitian matrix. */
static const int64_t least_by_band[][2] = {[TYPE_S] = {4096, 3584},
                                           [TYPE_D] = {2176, 2176},
                                           [TYPE_C] = {3840, 5120},
                                           [TYPE_Z] = {2048, 2560}};

/* Reflectors are applied so many at a time to a graded matrix's vectors, whose small components
 * lose digits in proportion. */
enum { GRADED_WIDTH = 16 };

/* The second stage's reflectors are applied on FP64 tensor cores. */
bool reduces_by_band(const struct kernel_family *family, enum element_type type, int64_t cols,
                     bool is_hermitian) {
    return has_fp64_tensor(family->id) && cols > band_width(type) &&
           cols >= least_by_band[type][is_hermitian] / tuning.two_stage_divisor;
}

struct reduction arena_reduction(struct arena *arena, const struct gpu_capacity *capacity,
                                 struct matrix a, int64_t given_rows, const bool wanted[2]) {
    bool is_hermitian = a.fill == FILL_HERMITIAN;
    struct reduction r = {
        {is_hermitian}, .by_band = reduces_by_band(capacity->family, a.type, a.cols, is_hermitian)};
    r.matrices.a = arena_matrix(arena, a.type, a.rows, a.cols);
    r.matrices.bands = arena_matrix(arena, TYPE_D, a.cols, 2);
    r.matrices.right = arena_matrix(arena, a.type, a.cols, is_hermitian ? 0 : a.cols);
    r.matrices.tau = arena_matrix(arena, a.type, a.cols, 2);
    r.survey = arena_survey(arena, given_rows, a.cols, is_hermitian);
    r.pivoting = arena_pivoting(arena, a.cols);
    r.direct = arena_direct(arena, capacity, a);
    if (r.by_band) {
        r.band = arena_band(arena, capacity, a);
        r.chase = arena_chase(arena, a, wanted);
    }
    return r;
}

enum reason reduction_prepare(struct eigen_task *task, struct reduction *r, struct matrix given) {
    enum reason reason = survey_run(task, &r->survey, given);
    if (reason == REASON_NONE)
        reason = pivoting_sort(task, &r->pivoting, &r->survey, given);
    if (reason == REASON_NONE)
        survey_scale(task, &r->survey, given);
    bool has_faint_entries = r->survey.is_narrow && r->survey.bandwidth > band_width(given.type);
    if (r->survey.is_graded || (has_faint_entries && keeps_small_components(task->head.call)))
        r->by_band = false;
    if (r->survey.is_graded)
        task->applying.width = min64(task->applying.width, GRADED_WIDTH);
    return reason;
}

static struct matrix padding_of(struct matrix a) {
    return rows_of(a, between(a.rows, with_padding(a).rows));
}

void reduction_clear(struct matrix_stream *stream, const struct reduction *r) {
    struct matrix a = r->matrices.a;
    matrix_fill(stream, 0, 0, r->matrices.is_hermitian ? with_padding(a) : padding_of(a));
    matrix_fill(stream, 0, 0, r->matrices.bands);
}

void reduction_run(struct matrix_stream *run, struct matrix_stream *beside,
                   const struct reduction *r) {
    if (r->by_band) {
        band_reduce(run, beside, &r->band, &r->matrices);
        chase_run(run, &r->chase, &r->matrices);
    } else {
        direct_reduce(run, &r->direct, &r->matrices);
    }
}

struct reflectors reduction_reflectors(const struct reduction *r, int side) {
    struct matrix v = side == LEFT ? r->matrices.a : r->matrices.right;
    int64_t width = r->by_band ? band_width(v.type) : 1;
    if (r->matrices.is_hermitian || side == RIGHT)
        v = block_of(v, between(width, v.rows), up_to(v.cols - width));
    return (struct reflectors){v, address_of(r->matrices.tau, 0, side)};
}

void reduction_take_vectors(struct matrix_stream *stream, const struct reduction *r, int side,
                            struct real_vectors vectors, struct matrix x) {
    if (x.type != vectors.from.type)
        matrix_fill(stream, 0, 0, x);
    numbers_convert(stream, 1, vectors.from, vectors.lists, x);
    if (r->by_band) {
        matrix_fill(stream, 0, 0, padding_of(x));
        chase_undo(stream, &r->chase, side, x);
    }
}
