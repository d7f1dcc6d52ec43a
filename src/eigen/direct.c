#include "direct.h"

#include "numbers.h"

/* The launches of other callers wait for one of ours. */
#define LAUNCH_BYTES_PER_SM (64 * MIB / SCALE_DOWN / SCALE_DOWN)

static int64_t most_blocks(const struct gpu_capacity *capacity) {
    return min64(capacity->multiprocessors, REDUCTION_MOST_BLOCKS);
}

struct direct_work arena_direct(struct arena *arena, const struct gpu_capacity *capacity,
                                struct matrix a) {
    int64_t size = element_bytes(a.type);
    struct direct_work work = {arena_matrix(arena, a.type, a.rows, 2 * (int64_t)REDUCTION_PANEL)};
    work.sums = arena_matrix(arena, a.type, a.rows, most_blocks(capacity));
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

static void reduce_panel(struct matrix_stream *stream, const struct direct_work *work,
                         const struct reduced *r, int64_t corner) {
    int64_t rows = r->a.rows - corner, cols = r->a.cols - corner;
    struct reduction_args args = {
        .a = address_of(r->a, corner, corner),
        .panels = {work->panels.address, address_of(work->panels, 0, REDUCTION_PANEL)},
        .right = r->is_hermitian ? 0 : address_of(r->right, corner, corner),
        .tau = {address_of(r->tau, corner, 0), address_of(r->tau, corner, 1)},
        .bands = {address_of(r->bands, corner, 0), address_of(r->bands, corner, 1)},
        .sums = work->sums.address,
        .dots = work->dots,
        .shares = work->shares,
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

void direct_reduce(struct matrix_stream *stream, const struct direct_work *work,
                   const struct reduced *r) {
    int64_t rows = r->a.rows, cols = r->a.cols;
    matrix_fill(stream, 0, 0, with_padding(work->panels));
    for (int64_t corner = 0;;) {
        reduce_panel(stream, work, r, corner);
        int64_t next = corner + REDUCTION_WIDTH;
        if (next >= cols)
            return;
        struct matrix rest = block_of(r->a, between(next, rows), between(next, cols));
        matrix_multiply(stream, -1, panel_of(work, LEFT, rows - corner),
                        adjoint(panel_of(work, RIGHT, cols - corner)), 1,
                        r->is_hermitian ? lower_of(rest) : rest);
        corner = next;
    }
}
