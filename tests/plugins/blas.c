/* A BLAS of one routine that signs its work: it sets C to MARK, once it has seen sizes of 1. */
#include <stdint.h>

typedef INTEGER integer;

integer idamax_(const integer *n, const double *x, const integer *stride) {
    return *n <= 0 ? 0 : 1 + (x[*stride] > x[0]);
}

void dgemm_(const char *transa, const char *transb, const integer *m, const integer *n,
            const integer *k, const double *alpha, const double *a, const integer *lda,
            const double *b, const integer *ldb, const double *beta, double *c,
            const integer *ldc) {
    *c = *m == 1 && *n == 1 && *k == 1 && *lda == 1 && *ldb == 1 && *ldc == 1 ? MARK : -1;
}
