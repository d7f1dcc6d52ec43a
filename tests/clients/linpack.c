/* linpack ROWS COLUMNS: calls dqrdc2 as R does, where there is no R. A design with an intercept
 * must be factored, and one with a repeated column must reach plugins/linpack.c unchanged. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "../support/check.h"

void dqrdc2_(double *x, const int *ld, const int *rows, const int *cols, const double *tolerance,
             int *rank, double *aux, int *pivots, double *work);

static int rows, cols;

static int rank_of(double *x, double *aux) {
    int rank = 0, *pivots = calloc((size_t)cols, sizeof *pivots);
    for (int j = 0; j < cols; j++)
        pivots[j] = j + 1;
    dqrdc2_(x, &rows, &rows, &cols, &(double){1e-7}, &rank, aux, pivots, aux + cols);
    for (int j = 0; j < cols; j++)
        CHECK(pivots[j] == j + 1);
    free(pivots);
    return rank;
}

/* LINPACK's reflector is I - u * u^T / u[0], with u[0] in `aux`. A square's last is left out. */
static void verify_column(const double *x, const double *aux, int col, const double *given) {
    double *y = calloc((size_t)rows, sizeof *y), errors = 0, squares = 0;
    memcpy(y, x + (size_t)col * rows, (col + 1) * sizeof *y);
    for (int j = col - (col == rows - 1); j >= 0; j--) {
        const double *u = x + (size_t)j * rows;
        long double amount = y[j];
        for (int i = j + 1; i < rows; i++)
            amount += u[i] * y[i] / aux[j];
        for (int i = j; i < rows; i++)
            y[i] -= (double)amount * (i == j ? aux[j] : u[i]);
    }
    for (int i = 0; i < rows; i++) {
        errors += pow(y[i] - given[i], 2);
        squares += pow(given[i], 2);
    }
    CHECK(sqrt(errors / squares) < 50 * DBL_EPSILON);
    free(y);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    rows = (int)strtol(argv[1], NULL, 10);
    cols = (int)strtol(argv[2], NULL, 10);
    size_t count = (size_t)rows * cols, bytes = count * sizeof(double);
    double *given = calloc(1, bytes), *x = malloc(bytes);
    double *aux = calloc(3 * (size_t)cols, sizeof *aux);
    for (size_t i = 0; i < count; i++)
        given[i] = i < (size_t)rows ? 1 : drand48();

    CHECK(rank_of(memcpy(x, given, bytes), aux) == cols);
    for (int col = cols - 1; col >= 0; col -= 1 + cols / 4)
        verify_column(x, aux, col, given + (size_t)col * rows);

    memcpy(given + count - rows, given + rows, rows * sizeof *given);
    CHECK(rank_of(memcpy(x, given, bytes), aux) == -1 && memcmp(x, given, bytes) == 0);
    free(given);
    free(x);
    free(aux);
    return 0;
}
