/* A BLAS that leaves every call by a longjmp, as R's handler and interrupts do. */
#include <setjmp.h>
#include <stddef.h>

static jmp_buf escape;
static int arrivals;

static void leave(void) {
    arrivals++;
    longjmp(escape, 1);
}

void xerbla_(const char *name, const int *position, size_t length) {
    leave();
}

void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc) {
    leave();
}

/* Returns how many of them arrived. */
double leaps(void) {
    static const int one = 1;
    static double x;
    for (volatile int i = 0; i < 6; i++) {
        if (setjmp(escape))
            continue;
        if (i < 3)
            xerbla_("DGEMM ", &one, 6);
        dgemm_("N", "N", &one, &one, &one, &x, &x, &one, &x, &one, &x, &x, &one);
    }
    return arrivals;
}
