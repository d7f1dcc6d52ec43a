#include "support/batch.h"
#include "support/check.h"

void cblas_dgemm_batch_strided(int order, int transa, int transb, int m, int n, int k, double alpha,
                               const double *a, int lda, int stride_a, const double *b, int ldb,
                               int stride_b, double beta, double *c, int ldc, int stride_c,
                               int count);
void cblas_cgemm_batch_strided(int order, int transa, int transb, int m, int n, int k,
                               const void *alpha, const void *a, int lda, int stride_a,
                               const void *b, int ldb, int stride_b, const void *beta, void *c,
                               int ldc, int stride_c, int count);

static void grouped(void) {
    static struct batch batch;
    for (uint64_t seed = 0; seed < 12; seed++) {
        batch_prepare(&batch, example_routines[seed % 4], 200, seed * 5 + seed / 4);
        batch_call(&batch);
        batch_finish(&batch);
    }
}

/* All members share one B, through a stride of zero. */
static void strided(void) {
    enum { M = 130, N = 7, K = 33, MEMBERS = 70, GAP = 3 };
    static double a[MEMBERS][M * K + GAP], b[K * N], c[MEMBERS][M * N + GAP];
    static float complex za[MEMBERS][M * K + GAP], zb[K * N], zc[MEMBERS][M * N + GAP];
    struct random random = {1};
    for (int member = 0; member < MEMBERS; member++) {
        for (int i = 0; i < M * K + GAP; i++) {
            za[member][i] = (float)(a[member][i] = random_between(&random, -8, 8)) * I;
            zb[i % (K * N)] = (float)(b[i % (K * N)] = random_between(&random, -8, 8));
            zc[member][i % (M * N + GAP)] = (float)(c[member][i % (M * N + GAP)] = member);
        }
    }
    cblas_dgemm_batch_strided(101, 111, 111, M, N, K, 2, *a, K, M * K + GAP, b, N, 0, -1, *c, N,
                              M * N + GAP, MEMBERS);
    cblas_cgemm_batch_strided(102, 112, 113, M, N, K, &(float complex){2 * I}, za, K, M * K + GAP,
                              zb, N, 0, &(float complex){I}, zc, M, M * N + GAP, MEMBERS);
    for (int member = 0; member < MEMBERS; member++) {
        for (int i = 0; i < M; i++) {
            for (int j = 0; j < N; j++) {
                double sum = 0;
                for (int l = 0; l < K; l++)
                    sum += a[member][i * K + l] * b[l * N + j];
                CHECK(c[member][i * N + j] == 2 * sum - member);
                CHECK(zc[member][i + j * M] == -2 * sum + member * I);
            }
        }
        CHECK(c[member][M * N + 1] == member && zc[member][M * N + 1] == member);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(grouped), SCENARIO(strided)};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
