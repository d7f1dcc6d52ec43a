#include "survey.h"

#include <stdlib.h>

#include "src/base/call_memory.h"

/* A block is uneven if a pivot is this deep, or if a row and its column differ by half as much. */
#define UNEVEN_DEPTH BITS(16)

/* A block is graded if any row or column is this deep, or if its last pivot is. Variables that
 * differ by 100 times in scale are within all three. */
#define GRADED_LINE_DEPTH BITS(20)
#define GRADED_CORNER_DEPTH BITS(16)

/* Down to these, values keep their accuracy. See kernels/eigen/node.cuh for the first two, and
 * reflector.cuh for single precision. */
#define MOST_HERMITIAN_DEPTH BITS(320)
#define MOST_GENERAL_DEPTH BITS(150)
enum { LEAST_SINGLE_EXPONENT = -26 };

/* The cube of a norm under this power of two is finite in single precision. */
enum { MOST_SINGLE_NORM_EXPONENT = 40 };

#define MOST_DEPTH_OF_BLOCK BITS(1000)

enum { BANDED_SHARE = 8, NARROW_WIDTH = 16 };

struct survey arena_survey(struct arena *arena, int64_t rows, int64_t cols, bool is_hermitian) {
    struct survey survey = {is_hermitian};
    survey.device_summaries = arena_bytes(arena, (rows + cols) * (int64_t)sizeof *survey.of_rows);
    survey.device_divisors = arena_bytes(arena, cols * (int64_t)sizeof *survey.divisors);
    survey.device_firsts = arena_bytes(arena, cols * (int64_t)sizeof *survey.firsts);
    return survey;
}

enum reason survey_lines(struct eigen_task *task, const struct survey *survey, struct matrix first,
                         struct matrix second, struct line_summary **summaries) {
    int64_t size = sizeof **summaries, bytes = (first.rows + second.rows) * size;
    *summaries = call_allocate(bytes);
    if (!*summaries)
        return REASON_MEMORY;
    numbers_summarise(&task->head.run, first, survey->device_summaries);
    numbers_summarise(&task->head.run, second,
                      survey->device_summaries + (uint64_t)(first.rows * size));
    return task_fetch(&task->head, survey->device_summaries, *summaries, bytes) ? REASON_NONE
                                                                                : REASON_FAILED;
}

static int64_t reach_of(const struct survey *survey, int64_t line) {
    return max64(survey->of_rows[line].length, survey->of_cols[line].length);
}

/* Any rows under the square belong to the last block. */
static struct range block_from(const struct survey *survey, int64_t first, int64_t cols) {
    int64_t end = first + 1;
    for (int64_t i = first; i < min64(end, cols); i++)
        end = max64(end, reach_of(survey, i));
    return between(first, min64(end, cols));
}

static void find_blocks(struct survey *survey, int64_t cols) {
    for (struct range block = {0, 0}; block.end < cols; survey->blocks++) {
        block = block_from(survey, block.end, cols);
        int64_t largest = 0;
        for (int64_t i = block.begin; i < block.end; i++) {
            survey->firsts[i] = (int32_t)block.begin;
            largest = max64(largest, survey->of_cols[i].largest);
        }
        survey->of_blocks[block.begin] = (struct block_summary){(uint32_t)largest};
    }
}

/* A narrow band is no wider than about that of a grid in two dimensions. */
static void measure_band(struct survey *survey, int64_t cols) {
    int64_t exact = 0, rounded = 0;
    for (int64_t i = 0; i < cols; i++) {
        exact = max64(exact, reach_of(survey, i) - 1 - i);
        rounded = max64(rounded, max64(survey->of_rows[i].band, survey->of_cols[i].band) - 1 - i);
    }
    int64_t beyond = max64(rounded - NARROW_WIDTH, 0);
    survey->bandwidth = exact;
    survey->is_banded = exact <= 2 + cols / BANDED_SHARE;
    survey->is_narrow = beyond * beyond <= cols;
}

static struct block_summary *block_at(const struct survey *survey, int64_t line) {
    return &survey->of_blocks[survey->firsts[line]];
}

/* Small rows do not make small values if there are enough others. */
static bool do_rows_count(const struct survey *survey, int64_t rows, int64_t cols) {
    int64_t small = 0;
    for (int64_t i = 0; i < rows; i++) {
        int64_t size = survey->of_rows[i].largest;
        small += size && block_at(survey, min64(i, cols - 1))->largest - size > UNEVEN_DEPTH / 2;
    }
    return rows == cols || small > rows - cols;
}

/* The depths of a line's row and column. Zeros have none. */
static void find_depths(const struct survey *survey, int64_t line, int64_t depths[2]) {
    int64_t row = survey->of_rows[line].largest, col = survey->of_cols[line].largest;
    int64_t largest = block_at(survey, line)->largest;
    if (survey->is_hermitian)
        row = col = max64(row, col);
    depths[LEFT] = row && survey->rows_count ? largest - row : 0;
    depths[RIGHT] = col ? largest - col : 0;
}

int64_t survey_pivot_size(const struct survey *survey, int64_t line) {
    int64_t depths[2], diagonal = survey->of_cols[line].diagonal;
    find_depths(survey, line, depths);
    int64_t size = block_at(survey, line)->largest - depths[LEFT] - depths[RIGHT];
    return diagonal ? max64(diagonal, size) : size;
}

/* In the middle of a matrix, a line with a zero on its diagonal is mixed with larger ones before it
 * can make a value as small as its pivot. */
static void measure_depths(struct survey *survey, int64_t cols) {
    for (int64_t i = 0; i < cols; i++) {
        struct block_summary *block = block_at(survey, i);
        int64_t depths[2], pivot_depth = block->largest - survey_pivot_size(survey, i);
        find_depths(survey, i, depths);
        int64_t line_depth = max64(depths[LEFT], depths[RIGHT]);
        bool is_last = i + 1 == cols || survey->firsts[i + 1] != survey->firsts[i];
        int64_t depth = max64(line_depth, is_last || survey->of_cols[i].diagonal ? pivot_depth : 0);
        block->depth = (uint32_t)max64(block->depth, depth);
        block->is_uneven |= max64(depth, 2 * llabs(depths[LEFT] - depths[RIGHT])) > UNEVEN_DEPTH;
        if (block->depth > survey->of_blocks[survey->deepest].depth)
            survey->deepest = survey->firsts[i];
        survey->is_graded |=
            line_depth > GRADED_LINE_DEPTH || (is_last && pivot_depth > GRADED_CORNER_DEPTH);
    }
}

/* A graded matrix in single precision needs all the range above it too. */
static int64_t exponent_for(const struct survey *survey, struct matrix a) {
    if (real_type(a.type) == TYPE_D || !survey->is_graded)
        return NORMAL_EXPONENT;
    return MOST_SINGLE_NORM_EXPONENT - (64 - __builtin_clzll((uint64_t)a.rows));
}

static bool is_too_deep(const struct survey *survey, struct matrix a) {
    int64_t most = real_type(a.type) == TYPE_S
                       ? BITS(exponent_for(survey, a) - LEAST_SINGLE_EXPONENT)
                   : survey->is_hermitian ? MOST_HERMITIAN_DEPTH
                                          : MOST_GENERAL_DEPTH;
    return survey->of_blocks[survey->deepest].depth > most;
}

static bool choose_divisors(struct survey *survey, struct matrix a) {
    int64_t top = 0, exponent = exponent_for(survey, a);
    for (int64_t i = 0; i < a.cols; i++)
        top = max64(top, survey->of_cols[i].largest);
    survey->factor = numbers_factor(a.type, (uint32_t)top, exponent);
    for (int64_t i = 0; i < a.cols; i++) {
        uint32_t largest = block_at(survey, i)->largest;
        double factor = largest ? numbers_factor(a.type, largest, exponent) : survey->factor;
        if (factor == 0 || (largest && top - largest > MOST_DEPTH_OF_BLOCK))
            return false;
        survey->divisors[i] = 1 / factor;
    }
    return true;
}

enum reason survey_run(struct eigen_task *task, struct survey *survey, struct matrix a) {
    size_t each = sizeof *survey->divisors + sizeof *survey->of_blocks + sizeof *survey->firsts;
    survey->divisors = call_allocate(a.cols * (int64_t)each);
    if (!survey->divisors)
        return REASON_MEMORY;
    survey->of_blocks = (struct block_summary *)(survey->divisors + a.cols);
    survey->firsts = (int32_t *)(survey->of_blocks + a.cols);

    int64_t rows = min64(a.rows, 2 * a.cols);
    enum reason reason =
        survey_lines(task, survey, rows_of(a, up_to(rows)), transposed(a), &survey->of_rows);
    if (reason != REASON_NONE)
        return reason;
    survey->of_cols = survey->of_rows + rows;
    find_blocks(survey, a.cols);
    measure_band(survey, a.cols);
    survey->rows_count = do_rows_count(survey, rows, a.cols);
    measure_depths(survey, a.cols);
    return !is_too_deep(survey, a) && choose_divisors(survey, a) ? REASON_NONE : REASON_VALUES;
}

void survey_scale(struct eigen_task *task, const struct survey *survey, struct matrix a) {
    if (survey->blocks == 1) {
        numbers_scale(&task->head.run, survey->factor, a);
        return;
    }
    task_supply(&task->head, survey->divisors, survey->device_divisors,
                a.cols * (int64_t)sizeof *survey->divisors);
    task_supply(&task->head, survey->firsts, survey->device_firsts,
                a.cols * (int64_t)sizeof *survey->firsts);
    numbers_divide_columns(&task->head.run, a, survey->device_divisors);
}
