/* Predicts a LAPACK call's time on the CPU and on the GPU from its sizes alone. */
#ifndef GPUBLAS_LAPACK_COST_H
#define GPUBLAS_LAPACK_COST_H

#include "call.h"

/* For a lapack_task of any operation. */
double lapack_cpu_seconds(const struct task *task, const struct cpu_speed *cpu);

/* The factorisation that getrf, gesv, potrf or posv makes, from the host and back. */
double factor_gpu_seconds(const struct lapack_call *call, const struct cpu_speed *cpu,
                          const struct gpu_speed *gpu, int64_t memory);

/* What such models are made of: bytes that cross the link one way, and arithmetic in multiplies. */
double transfer_seconds(double bytes, const struct cpu_speed *cpu, const struct gpu_speed *gpu);
double multiply_seconds(double flops, enum element_type type, const struct gpu_speed *gpu);

/* How many times longer the transfers take if the matrices do not fit the device's memory. */
double out_of_core_slowness(double bytes, int64_t memory);

/* How many times longer a panel's column takes than a real one on a GPU with fast FP64. */
double panel_slowness(enum element_type type, const struct gpu_speed *gpu);

#endif
