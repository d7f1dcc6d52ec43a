/* Predicts a batch's time on the CPU and on the GPU from bytes and flops. It reads no clock, so
 * the same calls take the same routes, and give the same bits, on every run. */
#ifndef GPUBLAS_COST_H
#define GPUBLAS_COST_H

#include "plan.h"

#define CUDA_START_SECONDS 0.4
#define CALL_SECONDS 50e-6 /* a GPU call of no size */

struct cpu_speed {
    double fp64_peak; /* flops a second over the threads that the program's BLAS uses */
    int threads;
    int copy_threads;
};

struct gpu_speed {
    const struct kernel_family *family;
    int multiprocessors;
    double fp32_peak;
    int fp64_ratio;
    double link; /* bytes a second, one way */
    int sharers; /* MPI ranks that use this GPU */
};

/* What to expect of a GPU that has not been started. */
extern const struct gpu_speed assumed_gpu;

/* The CPU's time errs low and the GPU's high, so that a doubtful call stays where it was. */
double model_cpu_seconds(const struct product_batch *batch, const struct cpu_speed *cpu);
double model_gpu_seconds(const struct product_batch *batch, const struct cpu_speed *cpu,
                         const struct gpu_speed *gpu, int64_t memory);

static inline struct gpu_capacity model_capacity(const struct gpu_speed *gpu, int64_t memory) {
    return (struct gpu_capacity){gpu->family, gpu->multiprocessors, memory};
}

#endif
