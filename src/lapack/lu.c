/* P * A = L * U, with partial pivoting. */
#include "blocking.h"
#include "on_cpu.h"
#include "resume.h"
#include "src/cpu/lapack.h"

enum {
    NARROW_WIDTH = SCALE_DOWN == 1 ? 128 : 16,
    NARROW_COLUMNS = 6144 / SCALE_DOWN,
    LEAST_BLOCK_ROWS = LU_WARP_ROWS,
    MOST_BLOCK_ROWS = SCALE_DOWN == 1 ? LU_BLOCK_ROWS : LU_WARP_ROWS,
    WHOLE_GPU = 100, /* multiprocessors; a slice of a GPU may lack room for the largest cluster */
};

/* A wide panel takes longer a column, but the update after it is faster. */
static struct blocking panel_widths(const struct factor *factor) {
    bool hopper = factor->capacity.family->id == FAMILY_HOPPER;
    int64_t wide = SCALE_DOWN > 1 ? 64 : hopper ? LU_HOPPER_WIDTH : LU_PORTABLE_WIDTH;
    int64_t narrow = NARROW_WIDTH;
    int64_t narrow_from = max64(diagonal_length(factor) - NARROW_COLUMNS, 0);
    return (struct blocking){
        .wide = narrow_from ? wide : narrow, narrow, round_up(narrow_from, wide)};
}

static device_address moves_at(const struct factor *factor, int64_t col) {
    return factor->moves + (uint64_t)col * sizeof(struct row_move);
}

/* P * [A11; A21] = [L11; L21] * U11 */
static void panel(struct factor *factor, struct range cols) {
    struct matrix a = block_of(factor->device, rows_from(factor->device, cols.begin), cols);
    int64_t multiprocessors = factor->capacity.multiprocessors;
    int64_t cluster = min64(multiprocessors, multiprocessors < WHOLE_GPU ? 8 : MOST_CLUSTER_BLOCKS);
    int64_t wanted = clamp64(ceil_div(a.rows, MOST_BLOCK_ROWS), cluster, multiprocessors);
    int64_t block_rows = max64(LEAST_BLOCK_ROWS, round_up(ceil_div(a.rows, wanted), LU_WARP_ROWS));
    bool in_cluster = wanted == cluster && factor->capacity.family->id == FAMILY_HOPPER;
    enum kernel kernel = block_rows > MOST_BLOCK_ROWS ? KERNEL_lu_panel_tall_s
                         : in_cluster                 ? KERNEL_lu_panel_cluster_s
                                                      : KERNEL_lu_panel_s;
    struct lu_panel_args args = {
        a.address,
        (int32_t)a.ld,
        (int32_t)a.rows,
        (int32_t)a.cols,
        (int32_t)block_rows,
        .origin = (int32_t)(cols.begin + factor->pivots.origin),
        .pivots = factor->pivots.list + (uint64_t)cols.begin * sizeof(int32_t),
        .moves = moves_at(factor, cols.begin),
        .positions = factor->positions,
        .offers = factor->offers,
        .counters = queue_workspace(factor->urgent.queue).counters[STREAM_URGENT]};
    struct launch launch = launch_of(kernel + a.type, ceil_div(a.rows, block_rows), 1, &args);
    matrix_launch(&factor->urgent, &launch);
}

/* [A12; A22] = P * [A12; A22], U12 = L11^-1 * A12, A22 -= L21 * U12 */
static void update(struct factor *factor, struct matrix_stream *stream, struct matrix l,
                   struct range done, struct range cols) {
    struct matrix a = factor->device;
    FOR_EACH (panel, top, factor, done) {
        struct matrix l11 = block_of(l, top, top), u12 = block_of(a, top, cols);
        struct lu_solve_args args = {l11.address,      u12.address,     moves_at(factor, top.begin),
                                     (int32_t)l11.ld,  (int32_t)u12.ld, (int32_t)u12.rows,
                                     (int32_t)u12.cols};
        struct launch launch =
            launch_of(KERNEL_lu_solve_s + a.type, ceil_div(u12.cols, LU_SOLVE_COLUMNS), 1, &args);
        matrix_launch(stream, &launch);
        struct range below = rows_from(a, top.end);
        matrix_multiply(stream, -1, block_of(l, below, top), u12, 1, block_of(a, below, cols));
    }
}

static void resume(struct factor *factor, struct blas *blas, int64_t done, int64_t rows_end) {
    (void)rows_end;
    struct matrix a = factor->host;
    struct integers pivots = factor->call->pivots;
    int64_t steps = diagonal_length(factor);
    struct range top = {0, min64(done, steps)}, below = rows_from(a, top.end),
                 rest = {done, a.cols};

    /* The columns that arrived take the swaps up to `done`: no fewer, and no more. */
    FOR_EACH (panel, panel, factor, top) {
        struct matrix l = cols_of(a, intersect(panel, top));
        cpu_swap_rows(l, pivots, (struct range){panel.end, top.end}, FORWARDS);
        cpu_swap_rows(l, pivots, (struct range){top.end, panel.end}, BACKWARDS);
    }
    struct matrix u12 = block_of(a, top, rest), a22 = block_of(a, below, rest);
    cpu_swap_rows(cols_of(a, rest), pivots, top, FORWARDS);
    cpu_solve_left(blas, unit_diagonal(lower_of(block_of(a, top, top))), u12);
    cpu_subtract_product(blas, block_of(a, below, top), u12, a22);
    if (is_empty(a22))
        return;

    struct lapack_call call = part_of_call(factor, LAPACK_GETRF, a22);
    call.pivots.data = (char *)pivots.data + done * pivots.bytes;
    lapack_on_cpu(blas, &call);
    for (int64_t i = done; i < steps; i++)
        set_integer(pivots, i, integer_at(pivots, i) + done);
    cpu_swap_rows(cols_of(a, top), pivots, (struct range){done, steps}, FORWARDS);
}

static bool is_failure(double re, double im) {
    return re == 0 && im == 0;
}

struct factor lu_factor(struct lapack_call *call) {
    static const struct factor_method method = {true,   panel_widths, panel,
                                                update, resume,       is_failure};
    return (struct factor){&method, call,
                           host_matrix(call->type, call->a, call->m, call->n, call->lda)};
}
