/* A BLAS that signs its work: the result is MARK, once it has seen sizes of 1. */
#include <stdint.h>

typedef INTEGER integer;

integer idamax_(const integer *n, const double *x, const integer *stride) {
    return *n <= 0 ? 0 : 1 + (x[*stride] > x[0]);
}

double ddot_(const integer *n, const double *x, const integer *x_stride, const double *y,
             const integer *y_stride) {
    return *n == 1 && *x_stride == 1 && *y_stride == 1 ? MARK : -1;
}

void dgemm_(const char *transa, const char *transb, const integer *m, const integer *n,
            const integer *k, const double *alpha, const double *a, const integer *lda,
            const double *b, const integer *ldb, const double *beta, double *c,
            const integer *ldc) {
    *c = *m == 1 && *n == 1 && *k == 1 && *lda == 1 && *ldb == 1 && *ldc == 1 ? MARK : -1;
}

void dpotrf_(const char *uplo, const integer *n, double *a, const integer *lda, integer *info) {
    *info = 0;
    if (*n)
        *a = *n == 1 && *lda == 1 ? MARK : -1;
}
