/* An ordinary BLAS program, which knows nothing of gpublas. demo [N] times an N x N dgemm. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The largest error among some entries of C, relative to the size of their terms. */
static double sampled_error(long n, const double *a, const double *b, const double *c) {
    double worst = 0;
    for (int sample = 0; sample < 1000; sample++) {
        long i = lrand48() % n, j = lrand48() % n;
        long double sum = 0, size = 0;
        for (long l = 0; l < n; l++) {
            sum += (long double)a[i + l * n] * b[l + j * n];
            size += fabs(a[i + l * n] * b[l + j * n]);
        }
        double error = (double)(fabsl(c[i + j * n] - sum) / size);
        worst = error > worst || isnan(error) ? error : worst;
    }
    return worst;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 4096;
    long count = (long)n * n;
    double *a = n > 0 ? calloc(3 * (size_t)count, sizeof *a) : NULL;
    if (!a) {
        fputs("demo: N must be a positive size that fits in memory\n", stderr);
        return 2;
    }
    double *b = a + count, *c = b + count, one = 1, zero = 0, best = INFINITY;
    for (long i = 0; i < 2 * count; i++)
        a[i] = 2 * drand48() - 1;

    double deadline = now() + 3;
    for (int calls = 0; calls < 2 || (calls < 40 && now() < deadline); calls++) {
        double started = now();
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n);
        best = fmin(best, now() - started);
    }
    double error = sampled_error(n, a, b, c);
    printf("dgemm, n = %d: %.1f ms, %.2f TFLOP/s, error %.1e\n", n, best * 1e3,
           2e-12 * (double)count * n / best, error);
    free(a);
    return !(error < 1e-14);
}
