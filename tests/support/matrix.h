/* Matrices as values, and as a BLAS caller stores them: fenced by pages that fault. */
#ifndef TESTS_MATRIX_H
#define TESTS_MATRIX_H

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

/* Unlike re + im * I, this keeps a NaN in one part out of the other. */
static inline double complex complex_of(double re, double im) {
    return __builtin_complex(re, im);
}

/* Column-major. */
struct values {
    int rows, cols;
    double complex *at;
};

#define AT(values, i, j) ((values).at[(i) + (size_t)(j) * (size_t)(values).rows])

struct values values_new(int rows, int cols);

/* op is 'N', 'T' or 'C'. */
struct values values_op(struct values x, char op);

/* sum += alpha * a * b, and any bound += |alpha| |a| |b|, by OpenBLAS directly. */
void values_add_product(struct values sum, double *bound, double complex alpha, struct values a,
                        struct values b);

/* An element's format is one of s, d, c, z, h (binary16) and b (bfloat16). */
size_t element_size(char format);
void element_store(char format, void *to, double complex x);
double complex element_load(char format, const void *from);

struct stored {
    char format;
    bool row_major;
    int ld;
    char *data, *pages;
    size_t bytes, mapped;
};

/* Full of NaNs. The data lies `gap` bytes from the fence that follows it, or if not
 * `at_end`, from the one before it. */
struct stored stored_new(char format, int rows, int cols, bool row_major, int padding, bool at_end,
                         int gap);
void *stored_at(const struct stored *x, int i, int j);
void stored_protect(const struct stored *x, int protection);
void stored_free(const struct stored *x);

#endif
