/* Decides where a task runs, and sees it through on the GPU. */
#ifndef GPUBLAS_ROUTE_H
#define GPUBLAS_ROUTE_H

#include "task.h"

struct outcome route(struct task *task);

/* The CPU as the models see it, for a program that uses this BLAS. */
struct cpu_speed route_cpu_speed(const struct blas *blas);

/* And a GPU, for such a program. */
struct gpu_speed route_gpu_speed(const struct gpu_speed *gpu, const struct cpu_speed *cpu);

/* The memory that the models may count on. */
int64_t route_memory_limit(void);

#endif
