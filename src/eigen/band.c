#include "band.h"

#include "numbers.h"

/* A side's reflectors are I - V * X^H, with X = V * T^H, and its P comes of A times V. The rest of
 * A loses the product of two neighbouring panels with two others. */
enum panel { LEFT_X, LEFT_P, RIGHT_P, RIGHT_X, LEFT_V, RIGHT_V, PANEL_COUNT };

enum {
    MOST_WAVES = 4,   /* of a thin product that is cut into slices */
    SLICE_STAGES = 2, /* that take as long as starting and storing a slice */
};

static int64_t thin_tiles(enum element_type type, int64_t rows) {
    return ceil_div(rows * type_sizes[type].parts, THIN_ROW_NUMBERS);
}

static int64_t most_thin_blocks(const struct gpu_capacity *capacity, int64_t tiles) {
    return max64(tiles, (int64_t)MOST_WAVES * capacity->multiprocessors);
}

struct band_work arena_band(struct arena *arena, const struct gpu_capacity *capacity,
                            struct matrix a) {
    int64_t width = band_width(a.type), tile_rows = THIN_ROW_NUMBERS / type_sizes[a.type].parts;
    int64_t blocks = most_thin_blocks(capacity, thin_tiles(a.type, a.rows));
    struct band_work work = {arena_householder(arena, capacity, a.type, a.rows, width, width)};
    work.panels = arena_matrix(arena, a.type, round_up(a.rows, width), PANEL_COUNT * width);
    work.small = arena_matrix(arena, a.type, width, width);
    work.slices = arena_bytes(arena, blocks * tile_rows * width * element_bytes(a.type));
    return work;
}

static int64_t count_slices(const struct gpu_capacity *capacity, int64_t tiles, int64_t stages) {
    int64_t best = 1, least = INT64_MAX;
    for (int64_t n = 1; n <= stages && n * tiles <= most_thin_blocks(capacity, tiles); n++) {
        int64_t time =
            ceil_div(n * tiles, capacity->multiprocessors) * (ceil_div(stages, n) + SLICE_STAGES);
        if (time < least) {
            best = n;
            least = time;
        }
    }
    return best;
}

/* A is plain, an adjoint, or a Hermitian lower triangle. */
static void multiply_thin(struct matrix_stream *stream, const struct band_work *work,
                          struct matrix a, struct matrix v, struct matrix product) {
    int64_t parts = type_sizes[a.type].parts, tiles = thin_tiles(a.type, a.rows);
    int64_t slices =
        count_slices(stream->capacity, tiles, ceil_div(a.cols * parts, THIN_DEPTH_NUMBERS));
    struct thin_args args = {
        .a = a.address,
        .v = v.address,
        .slices = work->slices,
        .product = product.address,
        .ld = (int32_t)a.ld,
        .ld_v = (int32_t)v.ld,
        .ld_slices = (int32_t)(tiles * THIN_ROW_NUMBERS / parts),
        .ld_product = (int32_t)product.ld,
        .rows = (int32_t)a.rows,
        .depth = (int32_t)a.cols,
        .slice_count = (int32_t)slices,
        .form = a.fill == FILL_HERMITIAN ? THIN_HERMITIAN
                : a.transposed           ? THIN_ADJOINT
                                         : THIN_PLAIN,
    };
    struct launch launch = launch_of(KERNEL_multiply_thin_s + a.type, tiles, slices, &args);
    matrix_launch(stream, &launch);
    launch =
        launch_of(KERNEL_add_slices_s + a.type, ceil_div(a.rows, BLOCK_THREADS), v.cols, &args);
    matrix_launch(stream, &launch);
}

/* One panel of columns. The small multiplies run beside the large ones. */
struct band_step {
    struct matrix_stream *run, *beside;
    const struct band_work *work;
    const struct reduced *r;
    struct range cols;
};

static struct matrix panels_at(const struct band_step *step, enum panel first, int count,
                               struct range rows) {
    int64_t width = band_width(step->r->a.type);
    return block_of(step->work->panels, rows, between(first * width, (first + count) * width));
}

static struct matrix panel_at(const struct band_step *step, enum panel which, struct range rows) {
    return panels_at(step, which, 1, rows);
}

/* Factors these rows of a side's columns. V is then there for `run`, and X for `beside`. */
static void factor_panel(const struct band_step *step, int side, struct range rows) {
    const struct reduced *r = step->r;
    const struct householder_work *work = &step->work->householder;
    struct reflectors q = {block_of(side == LEFT ? r->a : r->right, rows, step->cols),
                           address_of(r->tau, step->cols.begin, side)};
    struct matrix v = panel_at(step, LEFT_V + side, rows);
    householder_factor(step->run, work, q.v, q.tau);
    matrix_follow(step->beside, step->run);
    matrix_copy(step->run, unit_diagonal(lower_of(q.v)), v);

    struct range count = up_to(min64(v.rows, v.cols));
    struct matrix t = block_of(work->triangle, count, count);
    struct matrix x = panel_at(step, side == LEFT ? LEFT_X : RIGHT_X, rows);
    q.v = cols_of(q.v, count);
    householder_triangle(step->beside, work, q, BY_Q_ADJOINT, t);
    matrix_follow(step->beside, step->run);
    matrix_fill(step->beside, 0, 0, cols_of(x, between(count.end, x.cols)));
    matrix_multiply(step->beside, 1, cols_of(v, count), adjoint(t), 0, cols_of(x, count));
}

/* With P = A * V - X * V^H * A * V / 2, A loses X * P^H + P * X^H. */
static void reflect_hermitian(const struct band_step *step) {
    struct matrix_stream *run = step->run;
    struct range rest = between(step->cols.end, step->r->a.rows);
    struct matrix a = hermitian(lower_of(block_of(step->r->a, rest, rest)));
    struct matrix v = panel_at(step, LEFT_V, rest), x = panel_at(step, LEFT_X, rest);
    struct matrix p = panel_at(step, LEFT_P, rest), small = step->work->small;
    factor_panel(step, LEFT, rest);
    struct mark has_x = matrix_mark(step->beside);
    matrix_copy(step->beside, x, panel_at(step, LEFT_P + 1, rest));
    multiply_thin(run, step->work, a, v, p);
    matrix_multiply(run, 1, adjoint(v), p, 0, small);
    matrix_wait(run, has_x);
    matrix_multiply(run, -0.5, x, small, 1, p);
    matrix_follow(run, step->beside);
    matrix_multiply(run, -1, panels_at(step, LEFT_X, 2, rest),
                    adjoint(panels_at(step, LEFT_P, 2, rest)), 1, a);
}

/* From the left A loses X * P^H, with P = A^H * V. At first only the top rows do, whose adjoint is
 * the right side's panel. */
static void reflect_left(const struct band_step *step) {
    const struct reduced *r = step->r;
    struct range rows = between(step->cols.begin, r->a.rows);
    struct range rest = between(step->cols.end, r->a.cols);
    struct matrix p = panel_at(step, RIGHT_P, rest), next = block_of(r->right, rest, step->cols);
    factor_panel(step, LEFT, rows);
    matrix_copy(step->beside, adjoint(block_of(r->a, step->cols, rest)), next);
    multiply_thin(step->run, step->work, adjoint(block_of(r->a, rows, rest)),
                  panel_at(step, LEFT_V, rows), p);
    matrix_follow(step->run, step->beside);
    matrix_multiply(step->run, -1, p, adjoint(panel_at(step, LEFT_X, step->cols)), 1, next);
}

/* From the right A loses P * X^H, with P = A * V, for the A that the left side has changed. */
static void reflect_right(const struct band_step *step) {
    const struct reduced *r = step->r;
    struct matrix_stream *run = step->run;
    struct range rows = between(step->cols.end, r->a.rows);
    struct range cols = between(step->cols.end, r->a.cols);
    struct matrix a = block_of(r->a, rows, cols), v = panel_at(step, RIGHT_V, cols);
    struct matrix p = panel_at(step, LEFT_P, rows), small = step->work->small;
    factor_panel(step, RIGHT, cols);
    matrix_multiply(step->beside, 1, adjoint(panel_at(step, RIGHT_P, cols)), v, 0, small);
    multiply_thin(run, step->work, a, v, p);
    matrix_follow(run, step->beside);
    matrix_multiply(run, -1, panel_at(step, LEFT_X, rows), small, 1, p);
    matrix_multiply(run, -1, panels_at(step, LEFT_X, 2, rows),
                    adjoint(panels_at(step, RIGHT_P, 2, cols)), 1, a);
}

void band_reduce(struct matrix_stream *run, struct matrix_stream *beside,
                 const struct band_work *work, const struct reduced *r) {
    struct band_step step = {run, beside, work, r};
    struct range left = up_to(r->a.cols);
    matrix_fill(run, 0, 0, work->panels);
    while (next_piece(&left, band_width(r->a.type), false, &step.cols) && length(left)) {
        if (r->is_hermitian) {
            reflect_hermitian(&step);
        } else {
            reflect_left(&step);
            reflect_right(&step);
        }
    }
    if (!r->is_hermitian)
        householder_factor(run, &work->householder,
                           block_of(r->a, between(step.cols.begin, r->a.rows), step.cols),
                           address_of(r->tau, step.cols.begin, LEFT));
}
