/* Decides where a task runs, and sees it through on the GPU. */
#ifndef GPUBLAS_ROUTE_H
#define GPUBLAS_ROUTE_H

#include "task.h"

#define CUDA_START_SECONDS 0.4

/* What to expect of a GPU that has not been started. */
extern const struct gpu_speed assumed_gpu;

struct outcome route(struct task *task);

/* The CPU as the model sees it, for a program that uses this BLAS. */
struct cpu_speed route_cpu_speed(const struct blas *blas);

/* The memory that the model may count on. */
int64_t route_memory_limit(void);

#endif
