#include "cost.h"

#include <math.h>

#define START_SECONDS 250e-6
#define THREAD_COPY_RATE 5e9
#define UPDATE_EFFICIENCY 0.7 /* of a deep multiply's speed */

/* Columns' worth of a factorisation's work that the best CPU libraries leave to one thread. */
#define SERIAL_COLUMNS 96

static bool is_lu(const struct lapack_call *call) {
    return call->operation == LAPACK_GETRF || call->operation == LAPACK_GESV;
}

static double factor_flops(const struct lapack_call *call) {
    struct lapack_call alone = *call;
    alone.nrhs = 0;
    return lapack_flops(&alone);
}

double lapack_cpu_seconds(const struct task *task, const struct cpu_speed *cpu) {
    const struct lapack_call *call = ((const struct lapack_task *)task)->call;
    double peak = cpu->fp64_peak * (type_precision(call->type) == PRECISION_DOUBLE ? 1 : 2);
    double serial_share =
        1.5 * SERIAL_COLUMNS / (1.5 * SERIAL_COLUMNS + (double)min64(call->m, call->n));
    double others = (double)min64(cpu->threads - 1, 15);
    return (lapack_flops(call) + factor_flops(call) * serial_share * others) / peak;
}

double transfer_seconds(double bytes, const struct cpu_speed *cpu, const struct gpu_speed *gpu) {
    double copies = THREAD_COPY_RATE * cpu->copy_threads, link = gpu->link / gpu->sharers;
    return bytes / (copies < link ? copies : link);
}

double multiply_seconds(double flops, enum element_type type, const struct gpu_speed *gpu) {
    enum precision precision = type_precision(type);
    double peak = gpu->fp32_peak / (precision == PRECISION_DOUBLE ? gpu->fp64_ratio : 1);
    double efficiency = gpu->family->shapes[precision][TILE_LARGE].efficiency / 100.0;
    return flops * gpu->sharers / (peak * efficiency * UPDATE_EFFICIENCY);
}

double factor_gpu_seconds(const struct lapack_call *call, const struct cpu_speed *cpu,
                          const struct gpu_speed *gpu, int64_t memory) {
    double steps = (double)min64(call->m, call->n);
    double bytes = (double)call->m * (double)call->n * (double)type_sizes[call->type].input;
    double column = !is_lu(call) ? 0.5e-6 : gpu->family->id == FAMILY_HOPPER ? 1.6e-6 : 4e-6;
    double trips = is_lu(call) ? 2.5 : 1;
    if (bytes > 0.75 * (double)memory)
        trips *= 1.5 + bytes / (double)memory / 2;
    return START_SECONDS * gpu->sharers + steps * column +
           transfer_seconds(bytes * trips, cpu, gpu) +
           multiply_seconds(factor_flops(call), call->type, gpu);
}
