/* Stands for R's own dqrdc2: it leaves the matrix as it finds it, and reports a rank of -1. */
void dqrdc2_(double *x, const int *ld, const int *rows, const int *cols, const double *tolerance,
             int *rank, double *aux, int *pivots, double *work);

void dqrdc2_(double *x, const int *ld, const int *rows, const int *cols, const double *tolerance,
             int *rank, double *aux, int *pivots, double *work) {
    (void)x, (void)ld, (void)rows, (void)cols, (void)tolerance, (void)aux, (void)pivots, (void)work;
    *rank = -1;
}
