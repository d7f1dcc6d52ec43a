/* A program for a BLAS whose plain names take 64-bit integers. Cut to 32 bits, the leading
 * dimension here would be 2 and the second column would be read from the wrong place. */
#include <stdint.h>
#include <sys/mman.h>

#include "../support/check.h"

void dgemm_(const char *, const char *, int64_t *, int64_t *, int64_t *, double *, double *,
            int64_t *, double *, int64_t *, double *, double *, int64_t *);
void cblas_dgemm(int, int, int, int64_t, int64_t, int64_t, double, double *, int64_t, double *,
                 int64_t, double, double *, int64_t);

int main(void) {
    int64_t two = 2, ld = ((int64_t)1 << 32) + 2;
    double *a = mmap(NULL, (size_t)(ld + 2) * sizeof *a, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(a != MAP_FAILED);
    double c[4], one = 1, zero = 0;
    a[0] = 1, a[1] = 2, a[ld] = 3, a[ld + 1] = 4;
    dgemm_("N", "N", &two, &two, &two, &one, a, &ld, a, &ld, &zero, c, &two);
    CHECK(c[0] == 7 && c[1] == 10 && c[2] == 15 && c[3] == 22);
    cblas_dgemm(101, 111, 111, 2, 2, 2, 1, a, ld, a, ld, 1, c, 2);
    CHECK(c[0] == 14 && c[1] == 20 && c[2] == 30 && c[3] == 44);
    return 0;
}
