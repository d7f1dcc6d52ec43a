#include "direct.h"

#include "numbers.h"

static int64_t most_blocks(const struct gpu_capacity *capacity) {
    return min64(capacity->multiprocessors, REDUCTION_MOST_BLOCKS);
}

struct direct_work arena_direct(struct arena *arena, const struct gpu_capacity *capacity,
                                struct matrix a) {
    int64_t size = element_bytes(a.type);
    struct direct_work work = {arena_matrix(arena, a.type, a.rows, 2 * (int64_t)REDUCTION_PANEL)};
    work.sums = arena_matrix(arena, a.type, a.rows, most_blocks(capacity));
    /* Adjacent columns of one tile's height, so that every thread of a fill has work. */
    int64_t mail_words = RESIDENT_MAIL_BYTES(size) / element_bytes(TYPE_S);
    work.mail = arena_matrix(arena, TYPE_S, COPY_TILE, mail_words / COPY_TILE);
    work.dots = arena_bytes(arena, a.cols * size);
    work.shares = arena_bytes(arena, (REDUCTION_PANEL + REDUCTION_MOST_BLOCKS) * size);
    return work;
}

/* Its rows are numbered from the corner of what is left of A. */
static struct matrix panel_of(const struct direct_work *work, int side, int64_t rows) {
    int64_t first = (int64_t)side * REDUCTION_PANEL;
    return block_of(work->panels, between(REDUCTION_WIDTH, rows),
                    between(first, first + 2 * (int64_t)REDUCTION_WIDTH));
}

static struct reduced_args rest_from(const struct reduced *r, int64_t corner) {
    return (struct reduced_args){
        .a = address_of(r->a, corner, corner),
        .right = r->is_hermitian ? 0 : address_of(r->right, corner, corner),
        .tau = {address_of(r->tau, corner, 0), address_of(r->tau, corner, 1)},
        .bands = {address_of(r->bands, corner, 0), address_of(r->bands, corner, 1)},
        .ld = (int32_t)r->a.ld,
        .ld_right = (int32_t)r->right.ld,
        .rows = (int32_t)(r->a.rows - corner),
        .cols = (int32_t)(r->a.cols - corner),
    };
}

static void reduce_panel(struct matrix_stream *stream, const struct direct_work *work,
                         const struct reduced *r, int64_t corner) {
    int64_t rows = r->a.rows - corner, cols = r->a.cols - corner;
    struct reduction_args args = {
        .to = rest_from(r, corner),
        .panels = {work->panels.address, address_of(work->panels, 0, REDUCTION_PANEL)},
        .sums = work->sums.address,
        .dots = work->dots,
        .shares = work->shares,
        .counters = queue_workspace(stream->queue).counters[stream->id],
        .kept = stream->capacity->family->id == FAMILY_HOPPER ? REDUCTION_HOPPER_KEPT
                                                              : REDUCTION_PORTABLE_KEPT,
    };
    int64_t width = min64(cols, REDUCTION_WIDTH);
    int64_t blocks = min64(cols, most_blocks(stream->capacity));
    int64_t column_bytes = rows * cols * element_bytes(r->a.type) * (r->is_hermitian ? 1 : 4) / 2;
    int64_t at_once = max64(1, tuning.reduction_bytes_per_sm * blocks / column_bytes);
    enum kernel kernel = r->is_hermitian ? KERNEL_tridiagonalise_s : KERNEL_bidiagonalise_s;
    for (struct range left = up_to(width), part; next_piece(&left, at_once, false, &part);) {
        args.first = (int32_t)part.begin;
        args.last = (int32_t)part.end;
        struct launch launch = launch_of(kernel + r->a.type, blocks, 1, &args);
        matrix_launch(stream, &launch);
    }
}

/* The blocks that would hold the rest, or zero. Without fast FP64, their extra flops do not pay. */
static int64_t resident_blocks(const struct gpu_capacity *gpu, const struct reduced *r,
                               int64_t corner) {
    int64_t rows = r->a.rows - corner, cols = r->a.cols - corner, size = element_bytes(r->a.type);
    int64_t room =
        gpu->family->id == FAMILY_HOPPER ? RESIDENT_HOPPER_BYTES : RESIDENT_PORTABLE_BYTES;
    int64_t blocks = min64(ceil_div(cols, RESIDENT_LEAST_SLOTS), gpu->multiprocessors);
    int64_t held =
        rows * ceil_div(cols, blocks) + (r->is_hermitian ? 0 : cols * ceil_div(rows, blocks));
    bool fits = rows <= min64(RESIDENT_MOST_ROWS(size), RESIDENT_SLOTS * blocks) &&
                held * size <= (room - RESIDENT_OTHER_BYTES) / tuning.resident_divisor;
    bool pays = has_fp64_tensor(gpu->family->id) || real_type(r->a.type) == TYPE_S;
    return fits && pays ? blocks : 0;
}

void direct_reduce_rest(struct matrix_stream *stream, const struct direct_work *work,
                        const struct reduced *r, int64_t corner) {
    if (corner == r->a.cols)
        return;
    enum kernel kernel =
        r->is_hermitian ? KERNEL_tridiagonalise_resident_s : KERNEL_bidiagonalise_resident_s;
    struct resident_args args = {rest_from(r, corner), work->mail.address};
    struct launch launch =
        launch_of(kernel + r->a.type, resident_blocks(stream->capacity, r, corner), 1, &args);
    matrix_fill(stream, 0, 0, work->mail);
    matrix_launch(stream, &launch);
}

int64_t direct_reduce_panels(struct matrix_stream *stream, const struct direct_work *work,
                             const struct reduced *r) {
    int64_t rows = r->a.rows, cols = r->a.cols, corner = 0;
    while (!resident_blocks(stream->capacity, r, corner)) {
        if (corner == 0)
            matrix_fill(stream, 0, 0, with_padding(work->panels));
        reduce_panel(stream, work, r, corner);
        int64_t next = corner + REDUCTION_WIDTH;
        if (next >= cols)
            return cols;
        struct matrix rest = block_of(r->a, between(next, rows), between(next, cols));
        matrix_multiply(stream, -1, panel_of(work, LEFT, rows - corner),
                        adjoint(panel_of(work, RIGHT, cols - corner)), 1,
                        r->is_hermitian ? lower_of(rest) : rest);
        corner = next;
    }
    return corner;
}
