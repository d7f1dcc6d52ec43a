/* Multiplies under the name GEMM, with integers of type INTEGER. */
#include <stdint.h>

#ifndef GEMM
#define GEMM dgemm
#endif

typedef INTEGER integer;

#ifdef CBLAS
void GEMM(int, int, int, integer, integer, integer, double, double *, integer, double *, integer,
          double, double *, integer);
#else
void GEMM(const char *, const char *, integer *, integer *, integer *, double *, double *,
          integer *, double *, integer *, double *, double *, integer *);
#endif

int main(void) {
    double a[] = {1, 2, 3, 4}, c[4], one = 1, zero = 0;
    integer two[] = {2, -1};
#ifdef CBLAS
    GEMM(102, 111, 111, *two, *two, *two, one, a, *two, a, *two, zero, c, *two);
#else
    GEMM("N", "N", two, two, two, &one, a, two, a, two, &zero, c, two);
#endif
    return !(c[0] == 7 && c[1] == 10 && c[2] == 15 && c[3] == 22);
}
