/* Predicts a batch's time on the CPU and on the GPU from bytes and flops. It reads no clock, so
 * the same calls take the same routes, and give the same bits, on every run. */
#ifndef GPUBLAS_COST_H
#define GPUBLAS_COST_H

#include "plan.h"
#include "src/route/task.h"

/* The CPU's time errs low and the GPU's high, so that a doubtful call stays where it was. */
double model_cpu_seconds(const struct product_batch *batch, const struct cpu_speed *cpu);
double model_gpu_seconds(const struct product_batch *batch, const struct cpu_speed *cpu,
                         const struct gpu_speed *gpu, int64_t memory);

#endif
