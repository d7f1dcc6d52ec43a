#include "on_cpu.h"

/* A product's operands are both rows x depth, and its C is never transposed. */
static struct product product_into(struct matrix c, double alpha) {
    c = c.transposed ? transposed(c) : c;
    return (struct product){
        {c.rows, c.cols}, .terms = 1, .alpha = {alpha}, .c = {whole(c), {1}, c.type}};
}

static void subtract_block(struct blas *blas, const struct matrix *a, const struct matrix *b,
                           const struct matrix *c, struct range rows, struct range cols) {
    struct product product = product_into(block_of(*c, rows, cols), -1);
    product.depth = a->cols;
    product.operand[0][c->transposed ? RIGHT : LEFT] = rows_of(*a, rows);
    product.operand[0][c->transposed ? LEFT : RIGHT] = transposed(cols_of(*b, cols));
    if (length(rows) && length(cols) && product.depth)
        blas_gemm(blas, &product);
}

/* A triangle is its diagonal, and the squares that halving it again and again leaves. */
void cpu_subtract_product(struct blas *blas, struct matrix a, struct matrix b, struct matrix c) {
    if (c.fill == FILL_GENERAL)
        subtract_block(blas, &a, &b, &c, (struct range){0, c.rows}, (struct range){0, c.cols});
    for (int64_t j = 1; j <= c.rows && c.fill != FILL_GENERAL; j++) {
        int64_t edge = j & -j;
        subtract_block(blas, &a, &b, &c, (struct range){j - 1, j}, (struct range){j - 1, j});
        subtract_block(blas, &a, &b, &c, (struct range){j, min64(j + edge, c.rows)},
                       (struct range){j - edge, j});
    }
}

void cpu_solve_left(struct blas *blas, struct matrix triangle, struct matrix b) {
    struct product product = product_into(b, 1);
    product.solve = true;
    if (!is_empty(b))
        blas_triangular(blas, &product, b.transposed ? RIGHT : LEFT, &triangle);
}

void cpu_swap_rows(struct matrix a, struct integers pivots, struct range rows,
                   enum direction direction) {
    int64_t words = element_bytes(a.type) / (int64_t)sizeof(uint32_t);
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t n = 0; n < length(rows); n++) {
            int64_t i = direction == FORWARDS ? rows.begin + n : rows.end - 1 - n;
            uint32_t *x = (uint32_t *)address_of(a, i, j);
            uint32_t *y = (uint32_t *)address_of(a, integer_at(pivots, i) - 1, j);
            for (int64_t word = 0; word < words; word++) {
                uint32_t kept = x[word];
                x[word] = y[word];
                y[word] = kept;
            }
        }
}

void cpu_copy(struct matrix from, struct matrix to) {
    from = from.transposed ? transposed(from) : from;
    to = to.transposed ? transposed(to) : to;
    int64_t skipped = to.fill == FILL_UNIT;
    for (int64_t j = 0; j < to.cols; j++) {
        struct range rows = {part_of(to) == PART_LOWER ? j + skipped : 0,
                             part_of(to) == PART_UPPER ? min64(j + 1 - skipped, to.rows) : to.rows};
        memcpy((void *)address_of(to, rows.begin, j), (const void *)address_of(from, rows.begin, j),
               (size_t)(length(rows) * element_bytes(to.type)));
    }
}

void widen_integers(struct integers list, int64_t count) {
    for (int64_t i = count - 1; i >= 0 && list.bytes == 8; i--) {
        int32_t value;
        memcpy(&value, (int32_t *)list.data + i, sizeof value);
        memcpy((int64_t *)list.data + i, &(int64_t){value}, sizeof(int64_t));
    }
}

bool cpu_is_tiny(struct matrix a) {
    double least = type_precision(a.type) == PRECISION_DOUBLE ? 0x1p-960 : 0x1p-95;
    for (int64_t j = 0; j < a.cols; j++) {
        for (int64_t i = 0; i < a.rows; i++) {
            double _Complex x = cpu_element(a, i, j);
            if (!(__builtin_fabs(__real__ x) + __builtin_fabs(__imag__ x) < least))
                return false;
        }
    }
    return true;
}
