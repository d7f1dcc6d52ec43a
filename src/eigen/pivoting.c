#include "pivoting.h"

#include "sort.h"
#include "src/base/call_memory.h"

/* An entry this far below its two diagonal elements couples them too weakly to count. */
#define WEAK_DEPTH BITS(16)

/* Lines that are in order to within this stay as they are, and so does any dominant diagonal. */
#define TOLERATED_DEPTH BITS(8)

#define KEY_UNIT 0x1p-33 /* so that any depth is less than one */

struct pivoting arena_pivoting(struct arena *arena, int64_t cols) {
    struct pivoting pivoting = {0};
    for (int side = LEFT; side <= RIGHT; side++)
        pivoting.sides[side].list = arena_bytes(arena, cols * (int64_t)sizeof(int32_t));
    return pivoting;
}

/* How many entries a line has that are not zero, and how many of them are not weak. */
struct couplings {
    int64_t all, strong;
};

static enum reason count_couplings(struct eigen_task *task, const struct survey *survey,
                                   struct matrix a, struct range block, int64_t line,
                                   struct couplings *counts) {
    struct range one = between(line, line + 1);
    struct line_summary *entries;
    enum reason reason = survey_lines(task, survey, block_of(a, block, one),
                                      transposed(block_of(a, one, block)), &entries);
    for (int64_t i = 0; i < length(block) && reason == REASON_NONE; i++) {
        int64_t own = survey->of_cols[line].diagonal,
                other = survey->of_cols[block.begin + i].diagonal;
        int64_t expected = survey->is_hermitian ? (own + other) / 2 : min64(own, other);
        int64_t entry = max64(entries[i].largest, entries[length(block) + i].largest);
        counts->all += entry != 0;
        counts->strong += entry && expected - entry < WEAK_DEPTH;
    }
    return reason;
}

/* After sorting, the first reflector comes from the largest line. Unless that is coupled strongly
 * to most others, it mixes rows of any size, and LAPACK's order is the safer one. If the line is
 * sparse, and has not merely decayed, reflectors act as swaps, whose errors depend on how each
 * operation is rounded. A graded matrix is then left to LAPACK. */
static enum reason judge(struct eigen_task *task, const struct survey *survey, struct matrix a,
                         bool *is_full) {
    int64_t first = survey->deepest, end = first, line = first;
    for (; end < a.cols && survey->firsts[end] == first; end++)
        line = survey->of_cols[end].largest > survey->of_cols[line].largest ? end : line;
    struct couplings counts = {0};
    enum reason reason = count_couplings(task, survey, a, between(first, end), line, &counts);
    *is_full = 2 * counts.strong > end - first;
    bool is_sparse = !*is_full && 2 * counts.strong >= counts.all;
    return reason == REASON_NONE && is_sparse && survey->is_graded ? REASON_VALUES : reason;
}

/* The keys rise from block to block. They put an uneven block's largest lines first, and keep the
 * order of any other's. */
static struct sort_item item_of(const struct survey *survey, const struct line_summary *lines,
                                int64_t line, int64_t cols) {
    int64_t first = survey->firsts[min64(line, cols - 1)];
    struct block_summary block = survey->of_blocks[first];
    int64_t size = survey->is_hermitian ? survey_pivot_size(survey, line) : lines[line].largest;
    double key = (double)first + KEY_UNIT * (double)(block.largest - size);
    return (struct sort_item){block.is_uneven ? key : (double)line, (int32_t)line};
}

static bool is_in_order(const struct survey *survey, const struct line_summary *lines, int64_t rows,
                        int64_t count) {
    double highest = 0;
    for (int64_t i = 0; i < rows; i++) {
        double key = item_of(survey, lines, i, count).key;
        if (key < highest - KEY_UNIT * TOLERATED_DEPTH)
            return false;
        highest = i < count ? larger(highest, key) : highest;
    }
    return true;
}

/* Of a tall matrix's rows, only those that come to lie in the square need any order. */
static enum reason sort_rows(struct eigen_task *task, const struct survey *survey,
                             const struct line_summary *lines, struct matrix a,
                             struct pivots *pivots) {
    int64_t count = min64(a.rows, a.cols), list_bytes = count * (int64_t)sizeof(int32_t);
    if (is_in_order(survey, lines, a.rows, count))
        return REASON_NONE;
    struct sort_item *items = sort_allocate(count);
    int32_t *list = call_allocate(list_bytes);
    if (!items || !list)
        return REASON_MEMORY;
    for (int64_t i = 0; i < count; i++)
        items[i] = item_of(survey, lines, i, count);
    heap_order(items, count);
    for (int64_t i = count; i < a.rows; i++)
        heap_offer(items, count, item_of(survey, lines, i, count));
    selection_sort(items, count);
    for (int64_t i = 0; i < count; i++)
        list[i] = items[i].place;

    pivots->rows = up_to(count);
    task_supply(&task->head, list, pivots->list, list_bytes);
    matrix_swap_rows(&task->head.run, a, *pivots, FORWARDS);
    return REASON_NONE;
}

static enum reason sort_hermitian(struct eigen_task *task, const struct survey *survey,
                                  struct matrix a, struct pivots *pivots) {
    struct range head = up_to(a.rows - 1), tail = between(1, a.rows);
    struct matrix above = upper_of(block_of(a, head, tail));
    matrix_copy(&task->head.run, adjoint(lower_of(block_of(a, tail, head))), above);
    enum reason reason = sort_rows(task, survey, NULL, a, pivots);
    matrix_swap_rows(&task->head.run, transposed(a), *pivots, FORWARDS);
    matrix_fill(&task->head.run, 0, 0, above);
    return reason;
}

enum reason pivoting_sort(struct eigen_task *task, struct pivoting *pivoting,
                          const struct survey *survey, struct matrix a) {
    bool is_full = false;
    enum reason reason = REASON_NONE;
    if (survey->of_blocks[survey->deepest].is_uneven && !survey->is_banded)
        reason = judge(task, survey, a, &is_full);
    if (reason != REASON_NONE || !is_full)
        return reason;
    if (survey->is_hermitian)
        return sort_hermitian(task, survey, a, &pivoting->sides[LEFT]);

    if (survey->rows_count) {
        struct line_summary *rows = survey->of_rows;
        if (a.rows > survey->of_cols - survey->of_rows)
            reason = survey_lines(task, survey, a, rows_of(a, up_to(0)), &rows);
        if (reason == REASON_NONE)
            reason = sort_rows(task, survey, rows, a, &pivoting->sides[LEFT]);
    }
    return reason != REASON_NONE
               ? reason
               : sort_rows(task, survey, survey->of_cols, transposed(a), &pivoting->sides[RIGHT]);
}
