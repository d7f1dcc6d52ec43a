#include "reduction.h"

#include "numbers.h"

/* The launches of other callers wait for one of ours. */
#define LAUNCH_BYTES_PER_SM (64 * MIB / SCALE_DOWN / SCALE_DOWN)

static int64_t most_blocks(const struct gpu_capacity *capacity) {
    return min64(capacity->multiprocessors, REDUCTION_MOST_BLOCKS);
}

struct reduction arena_reduction(struct arena *arena, const struct gpu_capacity *capacity,
                                 enum element_type type, int64_t rows, int64_t cols,
                                 bool is_hermitian) {
    struct reduction r = {is_hermitian};
    r.a = arena_matrix(arena, type, rows, cols);
    r.bands = arena_matrix(arena, TYPE_D, cols, 2);
    r.right = arena_matrix(arena, type, cols, is_hermitian ? 0 : cols);
    r.tau = arena_matrix(arena, type, cols, 2);
    r.panels = arena_matrix(arena, type, rows, 2 * (int64_t)REDUCTION_PANEL);
    r.sums = arena_matrix(arena, type, rows, most_blocks(capacity));
    r.dots = arena_bytes(arena, cols * element_bytes(type));
    r.shares = arena_bytes(arena, (REDUCTION_PANEL + REDUCTION_MOST_BLOCKS) * element_bytes(type));
    return r;
}

static struct matrix with_padding(struct matrix a) {
    a.rows = round_up(a.rows, REDUCTION_ROW_RUN);
    return a;
}

void reduction_clear(struct matrix_stream *stream, const struct reduction *r) {
    struct matrix a = with_padding(r->a);
    matrix_fill(stream, 0, 0, rows_of(a, between(r->is_hermitian ? 0 : r->a.rows, a.rows)));
    matrix_fill(stream, 0, 0, with_padding(r->panels));
    matrix_fill(stream, 0, 0, r->bands);
}

/* Its rows are numbered from the corner of what is left of A. */
static struct matrix panel_of(const struct reduction *r, int side, int64_t rows) {
    int64_t first = (int64_t)side * REDUCTION_PANEL;
    return block_of(r->panels, between(REDUCTION_WIDTH, rows),
                    between(first, first + 2 * (int64_t)REDUCTION_WIDTH));
}

static void reduce_panel(struct matrix_stream *stream, const struct reduction *r, int64_t corner) {
    int64_t rows = r->a.rows - corner, cols = r->a.cols - corner;
    struct reduction_args args = {
        .a = address_of(r->a, corner, corner),
        .panels = {r->panels.address, address_of(r->panels, 0, REDUCTION_PANEL)},
        .right = r->is_hermitian ? 0 : address_of(r->right, corner, corner),
        .tau = {address_of(r->tau, corner, 0), address_of(r->tau, corner, 1)},
        .bands = {address_of(r->bands, corner, 0), address_of(r->bands, corner, 1)},
        .sums = r->sums.address,
        .dots = r->dots,
        .shares = r->shares,
        .counters = queue_workspace(stream->queue).counters[stream->id],
        .ld = (int32_t)r->a.ld,
        .ld_right = (int32_t)r->right.ld,
        .rows = (int32_t)rows,
        .cols = (int32_t)cols,
        .kept = stream->capacity->family->id == FAMILY_HOPPER ? REDUCTION_HOPPER_KEPT
                                                              : REDUCTION_PORTABLE_KEPT,
    };
    int64_t width = min64(cols, REDUCTION_WIDTH);
    int64_t blocks = min64(cols, most_blocks(stream->capacity));
    int64_t column_bytes = rows * cols * element_bytes(r->a.type) * (r->is_hermitian ? 1 : 4) / 2;
    int64_t at_once = max64(1, LAUNCH_BYTES_PER_SM * blocks / column_bytes);
    enum kernel kernel = r->is_hermitian ? KERNEL_tridiagonalise_s : KERNEL_bidiagonalise_s;
    for (struct range left = up_to(width), part; next_piece(&left, at_once, false, &part);) {
        args.first = (int32_t)part.begin;
        args.last = (int32_t)part.end;
        struct launch launch = launch_of(kernel + r->a.type, blocks, 1, &args);
        matrix_launch(stream, &launch);
    }
}

void reduction_run(struct matrix_stream *stream, const struct reduction *r) {
    int64_t rows = r->a.rows, cols = r->a.cols;
    for (int64_t corner = 0;;) {
        reduce_panel(stream, r, corner);
        int64_t next = corner + REDUCTION_WIDTH;
        if (next >= cols)
            return;
        struct matrix rest = block_of(r->a, between(next, rows), between(next, cols));
        matrix_multiply(stream, -1, panel_of(r, LEFT, rows - corner),
                        adjoint(panel_of(r, RIGHT, cols - corner)), 1,
                        r->is_hermitian ? lower_of(rest) : rest);
        corner = next;
    }
}

struct reflectors reduction_reflectors(const struct reduction *r, int side) {
    struct matrix v = side == LEFT ? r->a : r->right;
    if (r->is_hermitian || side == RIGHT)
        v = block_of(v, between(1, v.rows), up_to(v.cols - 1));
    return (struct reflectors){v, address_of(r->tau, 0, side)};
}
