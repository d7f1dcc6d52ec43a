/* It makes gebal's choices, but leaves A as it is, and finds the norms of rows without reading
 * along them. */
#include "balance.h"

#include "src/base/call_memory.h"
#include "src/gpu/parallel.h"
#include "src/lapack/gather.h"
#include "src/lapack/host_numbers.h"
#include "src/lapack/norms.h"
#include "src/lapack/on_cpu.h"

#define LEAST_SQUARES 0x1p-960 /* a smaller sum may have lost its terms to underflow */
#define MOST_LEFT 0.95         /* of a row's and its column's norms, for a scaling to be made */

enum { SLICES = 12, CHAINS = 8 };

/* The limit is that of LAPACK's drivers. A large matrix is scaled no further than to that, which
 * keeps its small elements. */
static double range_factor(enum element_type type, double largest) {
    double limit = real_type(type) == TYPE_D ? 0x1p459 : 0x1p40, factor = 1;
    while (largest * factor > limit)
        factor /= 2;
    while (largest > 0 && largest < 1 / limit && largest * factor < 1 && factor < 0x1p1000)
        factor *= 2;
    return factor;
}

/* If so, no row or column can be set apart. */
static bool has_full_cycle(struct matrix a) {
    for (int64_t j = 0; j < a.cols; j++)
        if (cpu_element(a, (j + 1) % a.rows, j) == 0)
            return false;
    return true;
}

/* Moves each row whose count is zero to the end of the active ones, or to their beginning. The
 * counts are of elements that are off the diagonal, in an active column, and not zero. */
static void set_rows_apart(struct balance *balance, struct matrix a, int32_t *counts, bool to_end) {
    struct range *active = &balance->active;
    for (int64_t tried = 0; length(*active) > 1 && tried < length(*active);) {
        int64_t edge = to_end ? active->end - 1 : active->begin;
        int64_t place = to_end ? edge - tried++ : edge + tried++, row = balance->order[place];
        if (counts[row] != 0)
            continue;
        for (int64_t i = 0; i < a.rows; i++)
            counts[i] -= cpu_element(a, i, row) != 0;
        swap_listed(balance->order, place, edge);
        balance->swaps[edge] = (int32_t)place + 1;
        balance->changes_a |= place != edge;
        *active = between(active->begin + !to_end, active->end - to_end);
        tried = 0;
    }
}

static enum reason permute(struct balance *balance, struct matrix a) {
    int32_t *in_rows = call_allocate(list_bytes(2 * a.rows));
    if (!in_rows)
        return REASON_MEMORY;
    int32_t *in_cols = in_rows + a.rows;
    memset(in_rows, 0, (size_t)list_bytes(2 * a.rows));
    for (int64_t j = 0; j < a.cols; j++) {
        int32_t in_col = 0;
        for (int64_t i = 0; i < a.rows; i++) {
            bool counts = i != j && cpu_element(a, i, j) != 0;
            in_rows[i] += counts;
            in_col += counts;
        }
        in_cols[j] = in_col;
    }
    set_rows_apart(balance, a, in_rows, true);
    set_rows_apart(balance, transposed(a), in_cols, false);
    return REASON_NONE;
}

/* The power of two to multiply a column by and divide its row by, given their norms. */
static double evening_factor(double col, double row) {
    double f = 1;
    while (2 * col * f < row / f)
        f *= 2;
    while (col * f >= 2 * row / f)
        f /= 2;
    return col * f + row / f < MOST_LEFT * (col + row) ? f : 1;
}

/* Each list has a number for each row of `parts`, in A's order. */
struct scaling {
    struct matrix parts;
    double *weights; /* 1 / D in the active rows, and zero in the others */
    double *squares; /* of one column of B, and then zeros to a multiple of CHAINS */
    double *sums;    /* of the squares in each row, from the columns since its own last turn */
};

static inline __attribute__((always_inline)) double square_parts(const struct scaling *s,
                                                                 const void *column, bool is_double,
                                                                 double factor, double scale) {
    const double *restrict weights = s->weights;
    double *restrict squares = s->squares;
    int64_t rows = s->parts.rows;
    for (int64_t i = 0; i < rows; i++) {
        double x = is_double ? ((const double *)column)[i] : ((const float *)column)[i];
        x = x * factor * (scale * weights[i]);
        squares[i] = x * x;
    }
    double sums[CHAINS] = {0};
    for (int64_t i = 0; i < rows; i += CHAINS)
        for (int c = 0; c < CHAINS; c++)
            sums[c] += squares[i + c];
    for (int c = 1; c < CHAINS; c++)
        sums[0] += sums[c];
    return sums[0];
}

/* Sets `squares`, and returns their sum. */
static double square_column(const struct scaling *s, int64_t col, double factor, double scale) {
    const void *column = element_at(s->parts, 0, col);
    return s->parts.type == TYPE_D ? square_parts(s, column, true, factor, scale)
                                   : square_parts(s, column, false, factor, scale);
}

static void add_squares(const struct scaling *s, double times) {
    const double *restrict squares = s->squares;
    double *restrict sums = s->sums;
    for (int64_t i = 0, rows = s->parts.rows; i < rows; i++)
        sums[i] += squares[i] * times;
}

/* The columns are cut into slices that depend on the sizes alone, each with lists of its own. */
struct survey {
    const struct balance *balance;
    const struct scaling *slices;
    double *of_columns;
};

static void survey_slices(const void *context, struct range slices) {
    const struct survey *survey = context;
    const struct balance *b = survey->balance;
    for (int64_t slice = slices.begin; slice < slices.end; slice++) {
        for (int64_t place = b->active.begin + slice; place < b->active.end; place += SLICES) {
            const struct scaling *s = &survey->slices[slice];
            survey->of_columns[place] = square_column(s, b->order[place], b->factor, 1);
            add_squares(s, 1);
        }
    }
}

/* Most matrices need no scaling, which all the threads can find out together. */
static bool is_even(struct copiers copiers, const struct survey *survey) {
    const struct balance *b = survey->balance;
    struct matrix a = survey->slices->parts;
    in_parallel(copiers, up_to(SLICES), ceil_div(SLICES * least_shared_columns(a), a.cols),
                survey_slices, survey, sizeof *survey);
    for (int64_t place = b->active.begin, parts = a.rows / a.cols; place < b->active.end; place++) {
        double col = survey->of_columns[place], row = 0;
        for (int64_t i = 0; i < SLICES * parts; i++)
            row += survey->slices[i / parts].sums[parts * b->order[place] + i % parts];
        if (smaller(col, row) < LEAST_SQUARES ||
            evening_factor(square_root(col), square_root(row)) != 1)
            return false;
    }
    return true;
}

/* Gives one row and column their turn. Returns what their scale has been multiplied by, or zero if
 * a number is out of range. In a first round the rows' sums are not yet whole. */
static double even_out(struct balance *balance, const struct scaling *s, int64_t place,
                       bool is_first_round) {
    int64_t index = balance->order[place], parts = s->parts.rows / s->parts.cols;
    struct range own = {index * parts, (index + 1) * parts};
    double col = square_column(s, index, balance->factor, balance->scales[place]), row = 0, f = 1;
    for (int64_t i = own.begin; i < own.end; i++)
        row += s->sums[i];
    if (!is_first_round && smaller(col, row) < LEAST_SQUARES)
        return 0;
    if (!is_first_round)
        f = evening_factor(square_root(col), square_root(row));
    double scale = balance->scales[place] *= f;
    if (larger(scale, 1 / scale) > (s->parts.type == TYPE_D ? 0x1p400 : 0x1p100))
        return 0;

    add_squares(s, f * f);
    for (int64_t i = own.begin; i < own.end; i++) {
        s->sums[i] = s->squares[i];
        s->weights[i] = 1 / scale;
    }
    return f;
}

/* Each scaling lowers the norm of what is off the diagonal, so the rounds come to an end. */
static enum reason scale(struct copiers copiers, struct balance *balance, struct matrix a) {
    int64_t parts = type_sizes[a.type].parts, rows = round_up(parts * a.rows, CHAINS);
    int64_t bytes = (2 + 2 * SLICES) * rows * (int64_t)sizeof(double);
    double *room = call_allocate(bytes);
    struct scaling *slices = call_allocate(SLICES * (int64_t)sizeof *slices);
    if (!room || !slices)
        return REASON_MEMORY;
    memset(room, 0, (size_t)bytes);
    for (int64_t i = 0; i < SLICES; i++)
        slices[i] = (struct scaling){all_parts(a), room, room + (2 + 2 * i) * rows,
                                     room + (3 + 2 * i) * rows};
    struct scaling s = slices[0];
    for (int64_t i = parts * balance->active.begin; i < parts * balance->active.end; i++)
        s.weights[parts * balance->order[i / parts] + i % parts] = 1;
    if (is_even(copiers, &(struct survey){balance, slices, room + rows}))
        return REASON_NONE;

    for (bool is_first = true, goes_on = true; goes_on; is_first = false) {
        goes_on = is_first;
        for (int64_t place = balance->active.begin; place < balance->active.end; place++) {
            double f = even_out(balance, &s, place, is_first);
            if (f == 0)
                return REASON_VALUES;
            goes_on |= f != 1;
            balance->changes_a |= f != 1;
        }
    }
    return REASON_NONE;
}

enum reason find_balance(struct copiers copiers, const struct lapack_call *call,
                         struct balance *balance) {
    struct matrix a = host_a(call);
    *balance = (struct balance){.largest = host_largest(copiers, all_parts(a)),
                                .active = up_to(a.rows),
                                .order = call_allocate(list_bytes(a.rows)),
                                .swaps = call_allocate(list_bytes(a.rows)),
                                .scales = call_allocate(a.rows * (int64_t)sizeof(double))};
    if (balance->largest < 0 || !balance->order || !balance->swaps || !balance->scales)
        return REASON_MEMORY;
    if (!isfinite(balance->largest))
        return REASON_VALUES;
    balance->factor = range_factor(a.type, balance->largest);
    balance->changes_a = balance->factor != 1;
    for (int32_t i = 0; i < a.rows; i++) {
        balance->order[i] = i;
        balance->scales[i] = 1;
    }

    enum reason reason = REASON_NONE;
    if (call->driver.balancing & BALANCE_BY_PERMUTING && !has_full_cycle(a))
        reason = permute(balance, a);
    if (call->driver.balancing & BALANCE_BY_SCALING && reason == REASON_NONE &&
        length(balance->active) > 1)
        reason = scale(copiers, balance, a);
    return reason;
}

struct copy {
    const struct balance *balance;
    const struct matrix *from, *to;
};

static void copy_columns(const void *context, struct range cols) {
    const struct copy *copy = context;
    const struct balance *b = copy->balance;
    if (!b || !b->changes_a) {
        cpu_copy(cols_of(*copy->from, cols), cols_of(*copy->to, cols));
        return;
    }
    for (int64_t j = cols.begin; j < cols.end; j++)
        for (int64_t i = 0; i < copy->to->rows; i++)
            cpu_set_element(*copy->to, i, j,
                            cpu_element(*copy->from, b->order[i], b->order[j]) * b->factor *
                                (b->scales[j] / b->scales[i]));
}

void copy_balanced(struct copiers copiers, const struct balance *balance, struct matrix from,
                   struct matrix to) {
    in_parallel(copiers, up_to(to.cols), least_shared_columns(to), copy_columns,
                &(struct copy){balance, &from, &to}, sizeof(struct copy));
}
