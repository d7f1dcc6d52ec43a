/* What gpublas adds to the BLAS. Everything else is declared by your usual cblas.h. */
#ifndef GPUBLAS_H
#define GPUBLAS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The bits of an IEEE binary16 number. */
typedef uint16_t gpublas_half;

/* C = alpha * op(A) * op(B) + beta * C, summed in FP32 and rounded once. */
void hgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const gpublas_half *alpha, const gpublas_half *a, const int *lda, const gpublas_half *b,
            const int *ldb, const gpublas_half *beta, gpublas_half *c, const int *ldc);

/* The first three arguments take the CBLAS constants, such as CblasRowMajor and CblasNoTrans. */
void cblas_hgemm(int order, int transa, int transb, int m, int n, int k, gpublas_half alpha,
                 const gpublas_half *a, int lda, const gpublas_half *b, int ldb, gpublas_half beta,
                 gpublas_half *c, int ldc);

const char *gpublas_version(void);

/* For a program that has loaded gpublas with dlopen. All are safe in any thread, and those that
 * return int give 0 or an error number. */

/* Catches the calls of all libraries that are loaded now, and counts them for gpublas_report. */
int gpublas_enable(void);

/* While enabled, also catches those of the libraries that were loaded since. */
void gpublas_rescan(void);

/* Leaves all calls to the CPU's libraries until the next gpublas_enable, even under the preload. */
void gpublas_disable(void);

/* What ran where since the first gpublas_enable, as a table and as JSON. Free both with free. */
int gpublas_report(char **table, char **json);

#ifdef __cplusplus
}
#endif

#endif
