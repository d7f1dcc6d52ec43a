#include "exceptions.h"

#include <stdlib.h>

#include "fallback.h"
#include "src/base/finite.h"
#include "src/base/host.h"

/* Elements are looked at one by one only within a piece that is not finite. */
enum { PIECE = 128 };

/* Bounds the time spent on entries that turn out to owe their Inf or NaN to the old C. */
enum { MOST_RECOMPUTED = 64 };

static bool next_special_piece(const char *line, int64_t size, enum format format,
                               struct range *rest, struct range *piece) {
    while (next_piece(rest, PIECE, false, piece))
        if (!all_finite(line + piece->begin * size, length(*piece) * size, format))
            return true;
    return false;
}

/* The rows of one side, as they are being marked. */
struct rows {
    uint16_t *marks;
    int64_t count, with_nan;
};

static void mark(struct rows *rows, int64_t row, unsigned found) {
    rows->with_nan += (found & ~rows->marks[row] & HAS_NAN) != 0;
    rows->marks[row] |= (uint16_t)found;
}

/* A line is a column of the operand's memory. */
static void mark_line(struct rows *rows, const struct operand *x, enum element_type type,
                      int64_t line, int64_t line_length) {
    int64_t size = type_sizes[type].input;
    enum format format = input_format(type);
    const char *data = x->data + line * x->ld * size;
    bool mirrors = x->fill == FILL_SYMMETRIC || x->fill == FILL_HERMITIAN;
    struct range rest = {0, line_length}, piece;
    if (x->fill != FILL_GENERAL) {
        rest = x->lower != x->transposed ? (struct range){line + 1, line_length}
                                         : (struct range){0, line};
        int64_t used = x->fill == FILL_UNIT ? 0 : x->fill == FILL_HERMITIAN ? size / 2 : size;
        mark(rows, line, special_values(data + line * size, used, format));
    }
    while (next_special_piece(data, size, format, &rest, &piece)) {
        for (int64_t i = piece.begin; i < piece.end; i++) {
            int64_t row = x->transposed ? line : i, other = mirrors ? line + i - row : row;
            if (rows->marks[row] & rows->marks[other] & HAS_NAN)
                continue;
            unsigned found = special_values(data + i * size, size, format);
            mark(rows, row, found);
            mark(rows, other, found);
        }
        if (x->transposed && !mirrors && rows->marks[line] & HAS_NAN)
            return;
    }
}

/* Each unknown depends on those before it, and a zero on the diagonal acts as an Inf. A complex
 * division by zero begins with 0 / 0, and so is only invalid. */
static void mark_substitution(struct inquiry *inquiry, const struct product *product, int side) {
    const struct operand *x = &product->operand[0][side];
    const struct type_sizes *sizes = &type_sizes[product->c.type];
    uint16_t *marks = inquiry->in_rows[side], so_far = 0;
    for (int64_t step = 0; step < product->depth; step++) {
        int64_t i = x->lower ? step : product->depth - 1 - step;
        if (x->fill != FILL_UNIT &&
            is_zero_element(operand_at(x, sizes->input, i, i), product->c.type)) {
            so_far |= HAS_INFINITY;
            inquiry->raised |= sizes->parts == 1 ? FE_DIVBYZERO : FE_INVALID;
        }
        marks[i] = so_far |= marks[i];
    }
}

static void mark_side(struct inquiry *inquiry, const struct product *product, int side) {
    struct rows rows = {inquiry->in_rows[side], product->size[side]};
    for (int term = 0; term < product->terms; term++) {
        const struct operand *x = &product->operand[term][side];
        int64_t lines = x->transposed ? rows.count : product->depth;
        for (int64_t line = 0; line < lines && rows.with_nan < rows.count; line++)
            mark_line(&rows, x, product->c.type, line, x->transposed ? product->depth : rows.count);
    }
    if (product->solve)
        mark_substitution(inquiry, product, side);
    for (int64_t i = 0; i < rows.count; i++)
        inquiry->in_inputs |= rows.marks[i];
    inquiry->all_nan |= rows.with_nan == rows.count;
}

static void open_member(struct inquiry *inquiry, const struct product *product) {
    free(inquiry->in_rows[LEFT]);
    inquiry->member = product->c.data;
    inquiry->in_rows[LEFT] =
        calloc((size_t)(product->size[LEFT] + product->size[RIGHT]), sizeof(uint16_t));

    /* Without memory, nothing is known, so nothing is raised. */
    inquiry->all_nan = !inquiry->in_rows[LEFT];
    if (inquiry->all_nan) {
        inquiry->in_inputs |= HAS_NAN;
        return;
    }
    inquiry->in_rows[RIGHT] = inquiry->in_rows[LEFT] + product->size[LEFT];
    for (int side = LEFT; side <= RIGHT; side++)
        if (product_triangle(product) != !side)
            mark_side(inquiry, product, side);
}

/* Of one entry of the product, without the old C. Only its value counts: some CPU kernels raise
 * invalid in lanes that they do not use. */
static unsigned recompute(struct inquiry *inquiry, const struct product *product, int64_t row,
                          int64_t col) {
    double entry[2];
    struct product one = *product;
    enum element_type type = product->c.type == TYPE_H ? TYPE_SH : product->c.type;
    uintptr_t corner = (uintptr_t)entry - (uintptr_t)((row + col) * type_sizes[type].output);
    one.c = (struct output){(char *)corner, 1, .type = type, .hermitian = product->c.hermitian};
    unsigned float_state = host_enter_default_float_state();
    fallback_block(&one, (struct range[]){{row, row + 1}, {col, col + 1}}, inquiry->blas);
    host_restore_float_state(float_state);
    int64_t size = type_sizes[type].output;
    return special_values(entry, size, result_format(type, size));
}

static unsigned implied(unsigned given, unsigned found) {
    return (found && !given ? FE_OVERFLOW : 0) | (found & HAS_NAN ? FE_INVALID : 0);
}

static void inquire_entry(struct inquiry *inquiry, const struct product *product, int64_t row,
                          int64_t col, unsigned found) {
    unsigned given = inquiry->in_rows[LEFT][row] | inquiry->in_rows[RIGHT][col];
    if (is_zero(product->c.beta))
        inquiry->raised |= implied(given, found);
    else if (implied(given, found) & ~inquiry->raised && inquiry->recomputed++ < MOST_RECOMPUTED)
        inquiry->raised |= implied(given, recompute(inquiry, product, row, col));
}

/* Whether more entries could raise anything new. */
static bool is_open(const struct inquiry *inquiry) {
    unsigned possible = FE_OVERFLOW | (inquiry->findings & HAS_NAN ? FE_INVALID : 0);
    return possible & ~inquiry->raised && inquiry->recomputed < MOST_RECOMPUTED;
}

void inquire(struct inquiry *inquiry, const struct product *product, const struct range block[2]) {
    if (!(inquiry->findings & (HAS_INFINITY | HAS_NAN)))
        return;
    if (inquiry->member != product->c.data)
        open_member(inquiry, product);

    const struct output *c = &product->c;
    int64_t size = type_sizes[c->type].output;
    enum format format = result_format(c->type, size);
    for (int64_t j = block[RIGHT].begin; j < block[RIGHT].end && is_open(inquiry); j++) {
        if (inquiry->all_nan || inquiry->in_rows[RIGHT][j] & HAS_NAN)
            continue;
        const char *column = c->data + j * c->ld * size;
        struct range rest = output_rows(c, block[LEFT], j), piece;
        while (next_special_piece(column, size, format, &rest, &piece))
            for (int64_t i = piece.begin; i < piece.end; i++)
                if (!(inquiry->in_rows[LEFT][i] & HAS_NAN))
                    inquire_entry(inquiry, product, i, j,
                                  special_values(column + i * size, size, format));
    }
}

unsigned inquiry_close(struct inquiry *inquiry) {
    free(inquiry->in_rows[LEFT]);
    unsigned raised = inquiry->raised | (inquiry->findings & EXCEPTIONS);
    if (inquiry->in_inputs & HAS_SIGNALLING_NAN)
        raised |= FE_INVALID;

    /* With finite inputs there is no doubt, whatever the old C held. */
    return inquiry->in_inputs ? raised : raised | exceptions_from_finite(inquiry->findings);
}
