/* Calls dqrsl with every job, with y apart and with y overwritten, beside libR's own. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LD = 43, ROWS = 40, COLS = 11 };
enum { Y, QY, QTY, B, RESIDUALS, FITTED, ARRAYS };

typedef void qrsl(double *x, const int *ld, const int *rows, const int *cols, double *aux,
                  double *y, double *qy, double *qty, double *b, double *residuals, double *fitted,
                  const int *job, int *info);
qrsl dqrsl_;
void dqrdc2_(double *x, const int *ld, const int *rows, const int *cols, const double *tolerance,
             int *rank, double *aux, int *pivots, double *work);

static double x[COLS][LD], aux[COLS];

/* The array `in_y` is y itself, and so is qty if that is neither y nor qy. */
static int solve(qrsl *routine, int job, int in_y, double arrays[ARRAYS][ROWS]) {
    double *at[ARRAYS];
    for (int k = 0; k < ARRAYS; k++) {
        for (int i = 0; i < ROWS; i++)
            arrays[k][i] = sin(k * ROWS + i);
        at[k] = arrays[k == in_y || (k == QTY && in_y > QTY) ? Y : k];
    }
    int info = -1;
    routine(*x, &(int){LD}, &(int){ROWS}, &(int){COLS}, aux, at[Y], at[QY], at[QTY], at[B],
            at[RESIDUALS], at[FITTED], &job, &info);
    return info;
}

static int count_differences(qrsl *own, int job, int in_y) {
    double expected[ARRAYS][ROWS], found[ARRAYS][ROWS];
    int count = solve(own, job, in_y, expected) != solve(dqrsl_, job, in_y, found);
    for (int k = 0; k < ARRAYS; k++)
        for (int i = 0; i < ROWS; i++)
            count += !(fabs(found[k][i] - expected[k][i]) < 1e-12);
    if (count)
        printf("job %d, with array %d in y: %d differ\n", job, in_y, count);
    return count;
}

int main(void) {
    qrsl *own = (qrsl *)dlsym(dlopen("libR.so", RTLD_NOW), "dqrsl_");
    int rank, pivots[COLS] = {0}, differences = 0;
    double work[2 * COLS];
    for (int j = 0; j < COLS; j++)
        for (int i = 0; i < LD; i++)
            x[j][i] = i < ROWS ? drand48() - 0.5 : NAN;
    dqrdc2_(*x, &(int){LD}, &(int){ROWS}, &(int){COLS}, &(double){1e-7}, &rank, aux, pivots, work);

    for (int bits = 0; bits < 32; bits++) {
        int job = 0;
        for (int bit = 16; bit > 0; bit /= 2)
            job = 10 * job + !!(bits & bit);
        for (int in_y = Y; in_y < ARRAYS; in_y++)
            differences += count_differences(own, job, in_y);
    }
    x[4][4] = 0;
    return differences + count_differences(own, 1110, Y) > 0;
}
