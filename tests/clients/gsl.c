#include <gsl/gsl_blas.h>

int main(void) {
    double a[] = {1, 2, 3, 4, 5, 6}, c[4];
    gsl_matrix_view x = gsl_matrix_view_array(a, 2, 3), y = gsl_matrix_view_array(c, 2, 2);
    gsl_blas_dgemm(CblasNoTrans, CblasTrans, 1, &x.matrix, &x.matrix, 0, &y.matrix);
    int right = c[0] == 14 && c[1] == 32 && c[2] == 32 && c[3] == 77;

    /* Undoes itself through the lower triangle of c. */
    gsl_blas_dtrmm(CblasLeft, CblasLower, CblasNoTrans, CblasUnit, 1, &y.matrix, &x.matrix);
    right &= a[3] == 36;
    gsl_blas_dtrsm(CblasLeft, CblasLower, CblasNoTrans, CblasUnit, 1, &y.matrix, &x.matrix);
    return !(right && a[3] == 4 && a[5] == 6);
}
