/* gpublas bench: whole calls from ordinary memory, on the CPU BLAS and on the GPU. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "src/base/log.h"
#include "src/base/report.h"
#include "src/level3/task.h"
#include "src/route/route.h"

enum { LEAST_SIZE = 256, LARGEST_SIZE = 8192, CHECKED_ENTRIES = 256 };

/* The next size takes eight times as long, so each type ends within about twenty seconds. */
#define LAST_SECONDS 0.6
#define SAMPLE_SECONDS 0.2

static double element(const struct product *product, const char *matrix, int64_t index) {
    return product->c.type == TYPE_D ? ((const double *)matrix)[index]
                                     : ((const float *)matrix)[index];
}

static bool is_right(const struct product *product) {
    int64_t n = product->depth;
    double unit = product->c.type == TYPE_D ? DBL_EPSILON : FLT_EPSILON;
    for (int sample = 0; sample < CHECKED_ENTRIES; sample++) {
        int64_t i = lrand48() % n, j = lrand48() % n;
        long double sum = 0, bound = 0;
        for (int64_t l = 0; l < n; l++) {
            long double term =
                (long double)element(product, product->operand[0][LEFT].data, i + l * n) *
                element(product, product->operand[0][RIGHT].data, l + j * n);
            sum += term;
            bound += fabsl(term);
        }
        if (!(fabsl(element(product, product->c.data, i + j * n) - sum) <= 16 * unit * bound))
            return false;
    }
    return true;
}

/* The best of several calls; NaN if one failed or the result is wrong. */
static double seconds_on(bool gpu, const struct product_group *group, struct blas *blas) {
    const struct product *product = &group->shape;
    double best = INFINITY, total = 0;
    memset(product->c.data, 0xff,
           (size_t)(product->depth * product->depth * type_sizes[product->c.type].output));
    for (int calls = 0; total < SAMPLE_SECONDS || (gpu && calls < 2); calls++) {
        int64_t started = report_clock();
        if (!gpu)
            blas_gemm(blas, product);
        else if (route_batch("bench", &(struct product_batch){group, 1}, blas).reason !=
                 REASON_NONE)
            return NAN;
        double seconds = (double)(report_clock() - started) * 1e-9;
        best = fmin(best, seconds);
        total += seconds;
    }
    return is_right(product) ? best : NAN;
}

/* Prints a row as it is measured, and returns the sum of its times. */
static double measure(enum element_type type, int64_t n, char *memory, struct blas *blas,
                      bool has_gpu) {
    int64_t bytes = n * n * type_sizes[type].input;
    for (int64_t i = 0; i < 2 * n * n; i++) {
        if (type == TYPE_D)
            ((double *)memory)[i] = 2 * drand48() - 1;
        else
            ((float *)memory)[i] = (float)(2 * drand48() - 1);
    }
    struct product_group group = square_gemm(type, n);
    group.shape.operand[0][LEFT].data = memory;
    group.shape.operand[0][RIGHT].data = memory + bytes;
    group.shape.c.data = memory + 2 * bytes;

    double teraflops = 1e-12 * product_flops(&group.shape);
    printf("%cgemm %6" PRId64, "sd"[type], n);
    double cpu = seconds_on(false, &group, blas);
    printf(" %10.2f %8.2f", cpu * 1e3, teraflops / cpu);
    double gpu = has_gpu ? seconds_on(true, &group, blas) : 0;
    if (has_gpu)
        printf(" %10.2f %8.2f %8.1fx", gpu * 1e3, teraflops / gpu, cpu / gpu);
    putchar('\n');
    return cpu + gpu;
}

int command_bench(void) {
    setenv("GPUBLAS_MODE", "gpu", 1);
    setbuf(stdout, NULL);
    struct blas blas;
    const char *path = system_blas(&blas);
    struct greeting greeting;
    bool has_gpu = try_gpu(&greeting, &(pid_t){0});
    printf("CPU: %s\nGPU: %s%s\n\n", path ? path : "no BLAS", has_gpu ? "" : "none is usable: ",
           has_gpu ? greeting.gpu.name : greeting.verdict.obstacle.text);
    printf("%12s %10s %8s%s\n", "n", "CPU ms", "TFLOP/s",
           has_gpu ? "     GPU ms  TFLOP/s  Speed-up" : "");

    for (enum element_type type = TYPE_S; type <= TYPE_D; type++) {
        double seconds = 0;
        for (int64_t n = LEAST_SIZE; n <= LARGEST_SIZE && seconds < LAST_SECONDS; n *= 2) {
            char *memory = malloc((size_t)(3 * n * n * type_sizes[type].input));
            if (!memory)
                break;
            seconds = measure(type, n, memory, &blas, has_gpu);
            free(memory);
            if (isnan(seconds)) {
                log_warning("that call gave a wrong result, or could not run on the GPU");
                return 1;
            }
        }
    }
    puts("\nAll results were checked.");
    return !has_gpu;
}
