#include "cost.h"

#include "src/lapack/cost.h"

#define START_SECONDS 0.9e-3
#define REFLECTOR_SECONDS 6.5e-6
#define QR_COLUMN_SECONDS 5e-6

/* Bytes a second that a multiprocessor reads, and the share of the memory's peak that all do. */
#define READ_RATE 18e9
#define PORTABLE_READ_SHARE 0.65

/* Flops in double precision for each pair of values. */
#define SECULAR_FLOPS 600

/* What the best CPU libraries spend on each of n^2 elements, beyond their flops at the peak. */
#define REDUCTION_SECONDS 6e-9
#define VALUES_SECONDS 10e-9
#define VECTORS_SECONDS 12e-9

static bool is_svd(const struct lapack_call *call) {
    return lapack_has(call, 'm');
}

/* A subset is counted as if it were empty, which is where the CPU does best. */
double eigen_cpu_seconds(const struct task *task, const struct cpu_speed *cpu) {
    struct lapack_call call = *((const struct lapack_task *)task)->call;
    struct spectrum *s = &call.spectrum;
    if (s->subset != SUBSET_ALL)
        s->jobs[LEFT] = VECTORS_NONE;
    double n = (double)min64(call.m, call.n);
    double precision = type_precision(call.type) == PRECISION_DOUBLE ? 1 : 0.5;
    double each = REDUCTION_SECONDS * (double)type_sizes[call.type].parts +
                  (s->subset == SUBSET_ALL ? VALUES_SECONDS : 0) +
                  (s->jobs[LEFT] || s->jobs[RIGHT] || call.nrhs ? VECTORS_SECONDS : 0);
    return precision * (lapack_flops(&call) / cpu->fp64_peak + (1 + is_svd(&call)) * each * n * n);
}

double eigen_gpu_seconds(const struct task *task, const struct cpu_speed *cpu,
                         const struct gpu_speed *gpu, int64_t memory) {
    (void)memory;
    const struct lapack_call *call = ((const struct lapack_task *)task)->call;
    const enum vectors_job *jobs = call->spectrum.jobs;
    int64_t shorter = min64(call->m, call->n), longer = max64(call->m, call->n);
    double n = (double)shorter, m = (double)longer, size = (double)type_sizes[call->type].input;
    double rate = READ_RATE * gpu->multiprocessors;
    if (gpu->family->id != FAMILY_HOPPER)
        rate = smaller(rate, PORTABLE_READ_SHARE * gpu->memory_rate);
    double read = size * n * n * n * (is_svd(call) ? 0.8 : 1.0 / 6);
    double reduction = (1 + is_svd(call)) * n * REFLECTOR_SECONDS + read / rate +
                       (starts_with_qr(longer, shorter) ? n * QR_COLUMN_SECONDS : 0);
    double secular = SECULAR_FLOPS * n * n * gpu->fp64_ratio / gpu->fp32_peak;

    double extra = jobs[call->m < call->n] == VECTORS_ALL ? m * (m - n) : 0;
    double vectors = (jobs[LEFT] ? (double)call->m : 0) + (jobs[RIGHT] ? (double)call->n : 0);
    double moved = n * (m + 2 * vectors) + extra + 3 * m * (double)call->nrhs +
                   (call->spectrum.problem ? 2 * n * n : 0);
    double flops = 2 * lapack_flops(call) + (call->nrhs ? 3 * n * n * n : 0);
    return (START_SECONDS + reduction + secular) * gpu->sharers +
           transfer_seconds(moved * size, cpu, gpu) + multiply_seconds(flops, call->type, gpu);
}
