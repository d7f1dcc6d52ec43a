/* One description for every level-3 operation, with the element type known at run time. */
#ifndef GPUBLAS_PRODUCT_H
#define GPUBLAS_PRODUCT_H

#include <stdbool.h>
#include <stdint.h>

#include "element.h"
#include "kernels/kernels.h"
#include "range.h"

enum { LEFT, RIGHT }; /* the sides of a product, and the rows and columns of C */

/* Both operands are seen as X(row, depth): op(A) on the left, the transpose of op(B) on the
 * right. That makes the sides interchangeable, and row-major order a matter of swapping them. */
struct operand {
    const char *data;
    int64_t ld;
    bool transposed; /* X(i, l) is data[l + i * ld], not data[i + l * ld] */
    bool conjugate;
    bool lower; /* the stored triangle is i >= l */
    enum fill fill;
};

enum part { PART_ALL, PART_LOWER, PART_UPPER };

/* Column-major C, and how a product is merged into it. */
struct output {
    char *data;
    int64_t ld;
    double beta[2];
    enum element_type type;
    enum part part;
    bool hermitian; /* the diagonal is real, and a second term takes alpha's conjugate */
    bool drops_imaginary_alpha; /* the product was scaled by a complex alpha as by a real one */
    bool bypasses_caches;
};

/* C = alpha * (sum over the terms of left * right^T) + beta * C.
 * With a triangular operand the other operand is C itself, and `solve` means its inverse. */
struct product {
    int64_t size[2], depth;
    int terms;
    struct operand operand[2][2]; /* by term and side */
    double alpha[2];
    struct output c;
    bool solve;
    bool mirrored; /* both sides read the same memory, as in A * A^T, so one upload serves both */
};

/* Whether there is no product to compute, so that A and B must not be read. */
bool product_is_empty(const struct product *product);
double product_flops(const struct product *product);

/* The side of the triangular operand, or -1. */
int product_triangle(const struct product *product);

/* In-place routines must write C in an order that leaves the rest of the work possible. */
bool product_descends(const struct product *product, int side);

/* The depth that a product needs for a block of C. For a solve, that already solved before it. */
struct range product_depth(const struct product *product, const struct range block[2]);

/* Shrinks a block to the smallest one that holds its share of C's part; false if none. */
bool output_clip(const struct output *c, struct range block[2]);

/* Bytes per element of a product on its way back: FP32 while a rounding is still to come. */
int64_t output_transfer_size(const struct output *c);

/* Those of the rows that a column has in C's part. */
static inline struct range output_rows(const struct output *c, struct range rows, int64_t col) {
    return intersect(rows, (struct range){c->part == PART_LOWER ? col : 0,
                                          c->part == PART_UPPER ? col + 1 : INT64_MAX});
}

static inline bool is_zero(const double scalar[2]) {
    return scalar[0] == 0 && scalar[1] == 0;
}

static inline const char *operand_at(const struct operand *x, int64_t element_size, int64_t row,
                                     int64_t depth) {
    return x->data + (x->transposed ? depth + row * x->ld : row + depth * x->ld) * element_size;
}

#endif
