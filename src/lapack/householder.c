#include "householder.h"

enum {
    SCRATCH_SHARE = 8,
    MOST_COLS = 4096 / SCALE_DOWN, /* that are updated at a time */
};
#define MOST_SCRATCH_BYTES (1024 * MIB)

struct householder_work arena_householder(struct arena *arena, const struct gpu_capacity *capacity,
                                          enum element_type type, int64_t rows, int64_t cols,
                                          int64_t width) {
    width = max64(1, min64(width, rows));
    cols = clamp64(cols, width, max64(MOST_COLS, width));
    struct householder_work work = {width};
    work.gram = arena_matrix(arena, type, width, width);
    work.triangle = arena_triangles(arena, type, width, width);
    for (int i = 0; i < 2; i++)
        work.products[i] = arena_matrix(arena, type, width, cols);
    work.exchange = arena_bytes(arena, (int64_t)QR_SUM_BYTES * 2 * (capacity->multiprocessors + 1));

    /* V^H * C is as deep as V is tall. */
    int64_t most = min64(capacity->memory / SCRATCH_SHARE, MOST_SCRATCH_BYTES);
    int64_t row_bytes = (cols + width + 2 * (int64_t)PACK_ROWS) * element_bytes(type) * 2;
    work.scratch = arena_scratch(arena, capacity, type, width, cols, min64(rows, most / row_bytes));
    return work;
}

static struct matrix corner_of(struct matrix a, int64_t rows, int64_t cols) {
    return block_of(a, (struct range){0, rows}, (struct range){0, cols});
}

/* T = inverse(I + D * U) * D, where D holds tau and U is V^H * V above its diagonal. */
void householder_triangle(struct matrix_stream *stream, const struct householder_work *work,
                          struct reflectors q, struct matrix t) {
    struct matrix v = unit_diagonal(lower_of(q.v));
    struct matrix gram = upper_of(corner_of(work->gram, v.cols, v.cols));
    matrix_multiply(stream, 1, adjoint(v), v, 0, gram);
    struct qr_triangle_args args = {gram.address, t.address, q.tau, (int32_t)gram.ld,
                                    (int32_t)t.ld};
    struct launch launch = launch_of(KERNEL_qr_triangle_s + v.type, v.cols, 1, &args);
    matrix_launch(stream, &launch);
    matrix_solve_left(stream, 1, unit_diagonal(gram), corner_of(t, v.cols, v.cols));
}

void householder_apply_block(struct matrix_stream *stream, const struct householder_work *work,
                             struct matrix v, struct matrix t, enum reflection how,
                             struct matrix c) {
    v = unit_diagonal(lower_of(v));
    t = corner_of(t, v.cols, v.cols);
    struct range left = {0, c.cols}, cols;
    int64_t turns = ceil_div(c.cols, work->products[0].cols);
    int64_t step =
        min64(round_up(ceil_div(c.cols, max64(turns, 1)), PACK_ROWS), work->products[0].cols);
    while (next_piece(&left, step, false, &cols)) {
        struct matrix x = corner_of(work->products[0], v.cols, length(cols));
        struct matrix y = corner_of(work->products[1], v.cols, length(cols));
        matrix_multiply(stream, 1, adjoint(v), cols_of(c, cols), 0, x);
        matrix_multiply(stream, 1, how == BY_Q ? t : adjoint(t), x, 0, y);
        matrix_multiply(stream, -1, v, y, 1, cols_of(c, cols));
    }
}

static void reflect(struct matrix_stream *stream, const struct householder_work *work,
                    struct reflectors q, struct range block, enum reflection how, struct matrix c) {
    if (is_empty(c))
        return;
    q = reflectors_in(q, block);
    householder_triangle(stream, work, q, work->triangle);
    householder_apply_block(stream, work, q.v, work->triangle, how,
                            rows_of(c, (struct range){block.begin, c.rows}));
}

void householder_apply(struct matrix_stream *stream, const struct householder_work *work,
                       struct reflectors q, enum reflection how, struct matrix c) {
    struct range left = {0, q.v.cols}, block;
    while (next_piece(&left, work->width, how == BY_Q, &block))
        reflect(stream, work, q, block, how, whole(c));
}

/* A block of reflectors finds the columns before its own still zero in its rows. */
void householder_form(struct matrix_stream *stream, const struct householder_work *work,
                      struct reflectors q, struct matrix c) {
    struct range left = {0, min64(q.v.cols, c.cols)}, block;
    c = whole(c);
    matrix_fill(stream, 1, 0, c);
    while (next_piece(&left, work->width, true, &block))
        reflect(stream, work, q, block, BY_Q, cols_of(c, (struct range){block.begin, c.cols}));
}

/* How many blocks it takes to hold a panel in registers. */
static int64_t blocks_needed(struct matrix a, int64_t width) {
    int64_t thread_rows = SCALE_DOWN == 1 ? QR_THREAD_ROWS(element_bytes(a.type)) : 2 * QR_CHUNK;
    return ceil_div(a.rows, BLOCK_THREADS / width * thread_rows);
}

static bool fits_cluster(const struct gpu_capacity *gpu, struct matrix a, int64_t width) {
    return gpu->family->id == FAMILY_HOPPER && blocks_needed(a, width) <= cluster_blocks(gpu);
}

/* The most columns that one launch should factor. Every block reads the sums of all, so a wide
 * panel on many blocks is slow. */
static int64_t launch_width(const struct gpu_capacity *gpu, struct matrix a) {
    int64_t widest = QR_WIDTH(element_bytes(a.type)), width = widest;
    for (; width >= QR_LEAST_WIDTH; width /= 2)
        if (fits_cluster(gpu, a, width))
            return width;
    for (width = widest;
         width > QR_LEAST_WIDTH && blocks_needed(a, width) > gpu->multiprocessors / 2;)
        width /= 2;
    return width;
}

static void launch_panel(struct matrix_stream *stream, const struct householder_work *work,
                         struct reflectors q) {
    const struct gpu_capacity *gpu = stream->capacity;
    struct matrix a = q.v;
    int64_t width = max64(power_of_two_below(2 * a.cols - 1), QR_LEAST_WIDTH);
    int64_t needed = blocks_needed(a, width);
    int64_t blocks = clamp64(needed, cluster_blocks(gpu), gpu->multiprocessors);
    int64_t block_rows = round_up(ceil_div(a.rows, blocks), BLOCK_THREADS / width * QR_CHUNK);
    bool in_cluster = fits_cluster(gpu, a, width) && a.rows > block_rows; /* not of one block */
    enum kernel kernel = in_cluster         ? KERNEL_qr_panel_cluster_s
                         : needed <= blocks ? KERNEL_qr_panel_s
                                            : KERNEL_qr_panel_tall_s;
    struct qr_panel_args args = {
        .a = a.address,
        .tau = q.tau,
        .ld = (int32_t)a.ld,
        .rows = (int32_t)a.rows,
        .cols = (int32_t)a.cols,
        .width = (int32_t)width,
        .block_rows = (int32_t)block_rows,
        .transposed = a.transposed,
        .conjugate = a.conjugate,
        .sums = work->exchange,
        .counters = queue_workspace(stream->queue).counters[stream->id],
    };
    struct launch launch = launch_of(kernel + a.type, ceil_div(a.rows, block_rows), 1, &args);
    matrix_launch(stream, &launch);
}

/* As if the columns were halved again and again: each half that ends updates its twin. */
static void factor_columns(struct matrix_stream *stream, const struct householder_work *work,
                           const struct reflectors *q, struct range cols) {
    int64_t width = launch_width(stream->capacity, reflectors_in(*q, cols).v);
    struct range left = cols, panel;
    while (next_piece(&left, width, false, &panel)) {
        launch_panel(stream, work, reflectors_in(*q, panel));
        int64_t done = panel.end - cols.begin, half = done & -done;
        struct range twin = {panel.end, min64(panel.end + half, cols.end)};
        reflect(stream, work, *q, (struct range){panel.end - half, panel.end}, BY_Q_ADJOINT,
                cols_of(q->v, twin));
    }
}

void householder_factor(struct matrix_stream *stream, const struct householder_work *work,
                        struct matrix a, device_address tau) {
    struct reflectors q = {whole(a), tau};
    struct range left = {0, min64(a.rows, a.cols)}, block;
    while (next_piece(&left, work->width, false, &block)) {
        factor_columns(stream, work, &q, block);
        reflect(stream, work, q, block, BY_Q_ADJOINT,
                cols_of(q.v, (struct range){block.end, a.cols}));
    }
}
