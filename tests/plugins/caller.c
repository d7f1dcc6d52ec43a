/* A library that calls its BLAS. It returns 2 * 3, or the mark of a BLAS that signs its work. */
#include <stdint.h>

typedef INTEGER integer;

void dgemm_(const char *, const char *, const integer *, const integer *, const integer *,
            const double *, const double *, const integer *, const double *, const integer *,
            const double *, double *, const integer *);

double product(void) {
    integer one[2] = {1, -1}; /* a BLAS of the wrong width would see the second */
    double a = 2, b = 3, c = 0, alpha = 1, beta = 0;
    dgemm_("N", "N", one, one, one, &alpha, &a, one, &b, one, &beta, &c, one);
    return c;
}

/* Jumps to dgemm_ with the arguments it was given, as SciPy's wrappers do. */
__attribute__((naked)) void tail_call(void) {
    __asm__("jmp dgemm_@PLT");
}
