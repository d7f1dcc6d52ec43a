/* Uses levels 1 to 3 through CBLAS_HEADER, and hgemm. It is valid C and C++. */
#include CBLAS_HEADER
#include <gpublas.h>

int main(void) {
    double a[] = {1, 2, 3, 4}, c[4], y[2];
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, 1, c, 2, a, 1, 0, y, 1);
    cblas_drot(1, &y[0], 1, &y[1], 1, 0, 1);

    const gpublas_half one = 0x3c00, two = 0x4000, four = 0x4400;
    gpublas_half product = 0;
    cblas_hgemm(CblasColMajor, CblasNoTrans, CblasTrans, 1, 1, 1, one, &two, 1, &two, 1, 0,
                &product, 1);
    return !(c[3] == 22 && y[0] == 59 && y[1] == -27 && cblas_ddot(2, a, 1, a, 1) == 5 &&
             product == four);
}
