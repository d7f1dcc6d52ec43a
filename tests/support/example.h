/* One call of a level-3 routine through the public ABI, with its expected result. */
#ifndef TESTS_EXAMPLE_H
#define TESTS_EXAMPLE_H

#include "matrix.h"
#include "random.h"

enum data {
    INTEGERS, /* the result is exact */
    REALS,    /* it lies within the componentwise bound */
    SPECIALS, /* reals with a few Infs and NaNs, which must reach just the entries that use them */
};

/* Where B lies, for the routines that take two general inputs. */
enum overlap { APART, SAME_POINTER, SHIFTED };

struct example {
    const char *routine; /* as in the log: dgemm, zher2k, gemm_f16f16f32 */
    bool cblas, row_major;
    int alias; /* bit 0: 64-bit integers; bit 1: the scipy_ prefix */
    char side, uplo, transa, transb, diag;
    int m, n, k;
    double complex alpha, beta;
    enum data data;
    enum overlap overlap;
    int padding, gap;
    uint64_t seed;

    /* From example_prepare. */
    struct stored a, b, c;
    struct values expected, triangle;
    double *bound;
};

extern const char *const example_routines[]; /* ends with NULL */

/* Sizes reach `largest`, and favour the edges of tiles. */
struct example example_random(const char *routine, int largest, uint64_t seed);

/* Makes a gemm's sizes and transposes those of X * X^T. */
void example_make_gram(struct example *example);

void example_prepare(struct example *example);
void example_call(const struct example *example);

/* Ends the process with a description of the call if C is wrong. It uses C up. */
void example_verify(const struct example *example);
void example_free(const struct example *example);

/* All four. */
void example_run(struct example example);

/* What the routine's name says. */
const char *example_operation(const struct example *example);
char example_input_format(const struct example *example);
char example_output_format(const struct example *example);
bool example_is(const struct example *example, const char *operations);

#endif
