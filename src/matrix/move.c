#include "launches.h"
#include "stream.h"

/* Each block first works out the permutation, so more blocks than run at once would only add work.
 */
enum { SWAP_BLOCKS_PER_SM = 2 };

void matrix_swap_rows(struct matrix_stream *stream, struct matrix a, struct pivots pivots,
                      enum direction direction) {
    struct range rows = intersect(pivots.rows, (struct range){0, a.rows});
    if (is_empty(a) || length(rows) == 0)
        return;
    struct swap_args args = {raw_of(a),
                             pivots.list,
                             (int32_t)rows.begin,
                             (int32_t)rows.end,
                             (int32_t)pivots.origin,
                             direction == BACKWARDS};
    int64_t blocks = min64(ceil_div(a.cols, SWAP_COLUMNS),
                           (int64_t)SWAP_BLOCKS_PER_SM * stream->capacity->multiprocessors);
    struct launch launch = launch_of(type_kernels[a.type].swap, blocks, 1, &args);
    matrix_launch(stream, &launch);
}

/* The kernel writes plain columns, so what `to` does to its memory is done to the source instead.
 */
static void copy(struct matrix_stream *stream, struct matrix from, double _Complex diagonal,
                 double _Complex elsewhere, struct matrix to) {
    if (is_empty(to))
        return;
    if (to.transposed) {
        from = transposed(from);
        to = transposed(to);
    }
    if (to.conjugate) {
        from = conjugated(from);
        diagonal = conjugate_of(diagonal);
        elsewhere = conjugate_of(elsewhere);
    }
    struct copy_args args = {raw_of(from),    to.address,
                             (int32_t)to.ld,  mask_of(to.fill, to.lower),
                             PARTS(diagonal), PARTS(elsewhere)};
    int64_t blocks = ceil_div(to.rows, COPY_TILE) * ceil_div(to.cols, COPY_TILE);
    struct launch launch = launch_of(type_kernels[to.type].copy, blocks, 1, &args);
    matrix_launch(stream, &launch);
}

void matrix_copy(struct matrix_stream *stream, struct matrix from, struct matrix to) {
    copy(stream, from, 0, 0, to);
}

void matrix_fill(struct matrix_stream *stream, double _Complex diagonal, double _Complex elsewhere,
                 struct matrix to) {
    struct matrix nowhere = to;
    nowhere.address = 0;
    copy(stream, nowhere, diagonal, elsewhere, to);
}
