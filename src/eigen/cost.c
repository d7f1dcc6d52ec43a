#include "cost.h"

#include "direct.h"
#include "numbers.h"
#include "src/lapack/cost.h"

/* Mostly the agent's time for the launches. */
#define START_SECONDS 0.35e-3
#define SVD_START_SECONDS 0.55e-3

/* What each column costs however small the matrix is, on Hopper. Other GPUs are allowed more. */
#define TRIDIAGONAL_COLUMN_SECONDS 3.7e-6
#define BIDIAGONAL_COLUMN_SECONDS 4.4e-6
#define VECTOR_SECONDS 1.3e-6
#define CHOLESKY_COLUMN_SECONDS 2e-6
#define QR_COLUMN_SECONDS 4.5e-6
#define PORTABLE_SLOWNESS 2

/* Copies run beside little else, so their ends are not hidden. */
#define TRANSFER_SLOWNESS 1.5

/* Bytes a second that a multiprocessor reads, and the share of the memory's peak that all do. */
#define READ_RATE 18e9
#define PORTABLE_READ_SHARE 0.65

/* Up to about this order, Hopper's shared memory holds the matrix. */
#define RESIDENT_ORDER 1024

/* Flops in double precision for each pair of values. */
#define SECULAR_FLOPS 600

/* What MKL spends on each of n^2 doubles beyond its flops at the peak, whatever its threads. An SVD
 * takes twice that. Random matrices take a little more, and those that deflate take less. */
#define REDUCTION_SECONDS 8e-9
#define VALUES_SECONDS 21e-9
#define VECTORS_SECONDS 22e-9
static const double type_slowness[] = {
    [TYPE_S] = 0.72, [TYPE_D] = 1, [TYPE_C] = 1.05, [TYPE_Z] = 1.55};

/* The same for each byte beyond a square: to factor it, and to make its vectors too. */
#define OBLONG_SECONDS 0.22e-9
#define OBLONG_VECTORS_SECONDS 0.65e-9

#define OPENBLAS_SLOWNESS 1.35
#define OPENBLAS_OBLONG_SLOWNESS 2

static bool has_vectors(const struct lapack_call *call) {
    return call->spectrum.jobs[LEFT] || call->spectrum.jobs[RIGHT] || call->nrhs;
}

/* A subset is counted as if it were empty, which is where the CPU does best. */
double eigen_cpu_seconds(const struct task *task, const struct cpu_speed *cpu) {
    struct lapack_call call = *((const struct lapack_task *)task)->call;
    struct spectrum *s = &call.spectrum;
    if (s->subset != SUBSET_ALL)
        s->jobs[LEFT] = VECTORS_NONE;
    double n = (double)min64(call.m, call.n), m = (double)max64(call.m, call.n);
    double each = REDUCTION_SECONDS + (s->subset == SUBSET_ALL ? VALUES_SECONDS : 0) +
                  (has_vectors(&call) ? VECTORS_SECONDS : 0);
    double square = (1 + is_svd(&call)) * each * type_slowness[call.type] * n * n;
    double oblong = (s->jobs[call.m < call.n] ? OBLONG_VECTORS_SECONDS : OBLONG_SECONDS) *
                    (double)type_sizes[call.type].input * (m - n) * n;
    return lapack_flops(&call) / cpu_peak(cpu, call.type) +
           (cpu->is_openblas ? OPENBLAS_SLOWNESS * square + OPENBLAS_OBLONG_SLOWNESS * oblong
                             : square + oblong);
}

/* The reductions of small problems leave multiprocessors to other callers. Of the other chains of
 * short kernels, only the launches are not shared. */
static double latency_seconds(const struct lapack_call *call, const struct gpu_speed *gpu) {
    int64_t n = min64(call->m, call->n);
    bool is_hopper = gpu->family->id == FAMILY_HOPPER;
    double start = is_svd(call) ? SVD_START_SECONDS : START_SECONDS;
    double columns = (double)n * panel_slowness(real_type(call->type), gpu) *
                     (is_hopper ? 1 : PORTABLE_SLOWNESS);
    double reduction = (is_svd(call) ? BIDIAGONAL_COLUMN_SECONDS : TRIDIAGONAL_COLUMN_SECONDS) +
                       (starts_with_qr(max64(call->m, call->n), n) ? QR_COLUMN_SECONDS : 0);
    double others = (has_vectors(call) ? (1 + is_svd(call)) * VECTOR_SECONDS : 0) +
                    (call->spectrum.problem ? CHOLESKY_COLUMN_SECONDS : 0);
    double blocks = (double)n / (is_hopper ? RESIDENT_LEAST_SLOTS : 1);
    double share = smaller(1, blocks / gpu->multiprocessors);
    return larger(start + columns * (reduction + others),
                  (start + columns * reduction * share) * gpu->sharers);
}

/* It counts on one stage, since two are taken only where they are faster. */
double eigen_gpu_seconds(const struct task *task, const struct cpu_speed *cpu,
                         const struct gpu_speed *gpu, int64_t memory) {
    (void)memory;
    const struct lapack_call *call = ((const struct lapack_task *)task)->call;
    const enum vectors_job *jobs = call->spectrum.jobs;
    double n = (double)min64(call->m, call->n), m = (double)max64(call->m, call->n);
    double size = (double)type_sizes[call->type].input, rate = READ_RATE * gpu->multiprocessors;
    if (gpu->family->id != FAMILY_HOPPER)
        rate = smaller(rate, PORTABLE_READ_SHARE * gpu->memory_rate);
    double resident = gpu->family->id == FAMILY_HOPPER ? smaller(n, RESIDENT_ORDER) : 0;
    double read =
        size * (n * n * n - resident * resident * resident) * (is_svd(call) ? 0.8 : 1.0 / 6);
    double secular = SECULAR_FLOPS * n * n * gpu->fp64_ratio / gpu->fp32_peak;

    double extra = jobs[call->m < call->n] == VECTORS_ALL ? m * (m - n) : 0;
    double vectors = (jobs[LEFT] ? (double)call->m : 0) + (jobs[RIGHT] ? (double)call->n : 0);
    double moved = n * (m + vectors) + extra + 3 * m * (double)call->nrhs +
                   (call->spectrum.problem ? 2 * n * n : 0);
    double flops = 2 * lapack_flops(call) + (call->nrhs ? 3 * n * n * n : 0);
    return latency_seconds(call, gpu) + (read / rate + secular) * gpu->sharers +
           TRANSFER_SLOWNESS * transfer_seconds(moved * size, cpu, gpu) +
           multiply_seconds(flops, call->type, gpu);
}
