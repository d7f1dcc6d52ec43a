/* A = L * L^H. The transpose of an upper triangle is a lower one, whose L is the transpose of U. */
#include "blocking.h"
#include "on_cpu.h"
#include "panels.h"
#include "resume.h"
#include "src/cpu/lapack.h"

/* A22 -= L21 * L21^H */
static void update(struct factor *factor, struct matrix_stream *stream, struct matrix l,
                   struct range done, struct range cols) {
    matrix_multiply(stream, -1, block_of(l, rows_from(l, cols.begin), done),
                    adjoint(block_of(l, cols, done)), 1,
                    lower_of(stored_columns(factor, factor->device, cols)));
}

static void resume(struct factor *factor, struct blas *blas, int64_t done, int64_t rows_end) {
    struct matrix a = factor->host;
    if (first_failure(factor, (struct range){0, done}))
        return;
    struct range last = {last_batch_begin(factor, done), done}, before = {0, last.begin};
    struct range missing = rows_from(a, rows_end), rest = rows_from(a, done);
    struct matrix a21 = whole(block_of(a, missing, last)), a22 = block_of(a, rest, rest);
    cpu_subtract_product(blas, block_of(a, missing, before), adjoint(block_of(a, last, before)),
                         a21);
    cpu_solve_left(blas, conjugated(block_of(a, last, last)), transposed(a21));

    struct matrix l21 = block_of(a, rest, (struct range){0, done});
    cpu_subtract_product(blas, l21, adjoint(l21), a22);
    struct lapack_call call = part_of_call(factor, LAPACK_POTRF, a22);
    if (lapack_on_cpu(blas, &call))
        factor->call->info = done + call.info;
}

static bool is_failure(double _Complex element) {
    return !((double)element > 0);
}

struct factor cholesky_factor(struct lapack_call *call) {
    static const struct factor_method method = {cholesky_panel_widths, cholesky_panel, update,
                                                resume, is_failure};
    struct matrix a = host_a(call);
    return (struct factor){&method, call, lower_of(call->lower ? a : transposed(a))};
}
