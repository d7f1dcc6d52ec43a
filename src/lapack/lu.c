/* P * A = L * U, with partial pivoting. */
#include "blocking.h"
#include "on_cpu.h"
#include "panels.h"
#include "resume.h"
#include "src/cpu/lapack.h"

/* U12 = L11^-1 * P * A12, A22 -= L21 * U12 */
static void update(struct factor *factor, struct matrix_stream *stream, struct matrix l,
                   struct range done, struct range cols) {
    struct matrix a = factor->device;
    FOR_EACH (panel, top, factor, done) {
        struct range below = rows_from(a, top.end);
        struct matrix u12 = block_of(a, top, cols);
        lu_swap_and_solve(factor, stream, top.begin, block_of(l, top, top), u12);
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

static bool is_failure(double _Complex element) {
    return element == 0;
}

struct factor lu_factor(struct lapack_call *call) {
    static const struct factor_method method = {lu_panel_widths, lu_panel,   update,
                                                resume,          is_failure, lu_swap_earlier};
    return (struct factor){&method, call, host_a(call)};
}
