#include "launches.h"
#include "stream.h"

static void substitute(struct matrix_stream *stream, double _Complex alpha, struct matrix triangle,
                       struct matrix b) {
    struct solve_args args = {.triangle = raw_of(triangle),
                              .b = b.address,
                              .x = b.address,
                              .ldb = (int32_t)b.ld,
                              .ldx = (int32_t)b.ld,
                              .count = (int32_t)b.cols,
                              .right = b.transposed,
                              .alpha = PARTS(alpha)};
    struct launch launch = solve_launch(b.type, &args);
    matrix_launch(stream, &launch);
}

/* Halving puts nearly all of the work into a few deep multiplies. */
static void solve(struct matrix_stream *stream, double _Complex alpha,
                  const struct matrix *triangle, const struct matrix *b, struct range unknowns) {
    if (length(unknowns) <= SOLVE_ORDER) {
        substitute(stream, alpha, block_of(*triangle, unknowns, unknowns), rows_of(*b, unknowns));
        return;
    }
    int64_t middle = unknowns.begin + round_up(length(unknowns) / 2, SOLVE_ORDER);
    struct range halves[2] = {{unknowns.begin, middle}, {middle, unknowns.end}};
    struct range first = halves[!triangle->lower], second = halves[triangle->lower];
    solve(stream, alpha, triangle, b, first);
    matrix_multiply(stream, -1, block_of(*triangle, second, first), rows_of(*b, first), alpha,
                    rows_of(*b, second));
    solve(stream, 1, triangle, b, second);
}

void matrix_solve_left(struct matrix_stream *stream, double _Complex alpha, struct matrix triangle,
                       struct matrix b) {
    if (b.conjugate) {
        alpha = conjugate_of(alpha);
        triangle = conjugated(triangle);
        b = conjugated(b);
    }
    if (!is_empty(b))
        solve(stream, alpha, &triangle, &b, (struct range){0, b.rows});
}

void matrix_solve_right(struct matrix_stream *stream, double _Complex alpha, struct matrix b,
                        struct matrix triangle) {
    matrix_solve_left(stream, alpha, transposed(triangle), transposed(b));
}
