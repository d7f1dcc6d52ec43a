/* A program with 64-bit integers, whose BLAS has none of the routines that it calls. */
#include <stdint.h>

#include "../../compat/gpublas.h"
#include "../support/check.h"

void cblas_dgemm_batch(int, int *, int *, int64_t *, int64_t *, int64_t *, double *, double **,
                       int64_t *, double **, int64_t *, double *, double **, int64_t *, int64_t,
                       int64_t *);

int main(void) {
    int plain[] = {111, 111};
    int64_t sizes[] = {1, 2}, members[] = {1, 1};
    double a[] = {1, 2, 3, 4}, alpha[] = {5, 1}, beta[] = {0, 0}, c[5] = {0};
    double *inputs[] = {a, a}, *outputs[] = {c, c + 1};
    cblas_dgemm_batch(102, plain, plain, sizes, sizes, sizes, alpha, inputs, sizes, inputs, sizes,
                      beta, outputs, sizes, 2, members);
    CHECK(c[0] == 5 && c[1] == 7 && c[4] == 22);

    /* This one is ours, and takes int in any program. */
    const int one[] = {1, -1};
    gpublas_half two = 0x4000, zero = 0, product = 0;
    hgemm_("N", "N", one, one, one, &two, &two, one, &two, one, &zero, &product, one);
    CHECK(product == 0x4800);
    return 0;
}
