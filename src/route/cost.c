#include "cost.h"

#define CPU_RATE(name, of_mkl, of_openblas) .mkl.name = (of_mkl), .openblas.name = (of_openblas),
#define GPU_RATE(name, value) .name = (value),
const struct rates fitted_rates = {
#include "rates.def"
};

/* These are not fitted. They are from larger calls, other hosts, or many callers at once. */
#define CORE_CACHE_BYTES 2e6
#define LARGE_CACHE_BYTES 64e6
#define MEMORY_BYTE_SECONDS 6e-11 /* at least, for a thread that reads beyond that */
#define IMBALANCE 0.022           /* the share of the arithmetic that each further thread adds */
#define IMBALANCED_FLOPS 6e9      /* threads share those beyond evenly */
#define MOST_THREAD_LOSS 1.2      /* a library keeps to one thread where more would be this slow */
#define MOST_OVERLAP 0.6          /* of the shorter of two activities */
#define PIPELINE_BYTES 16e6       /* copies, transfers and kernels overlap only beyond these */
#define PORTABLE_SLOWNESS 1.5     /* of a step, against the Hopper kernels */
#define THIN_EFFICIENCY 0.7       /* of a deep product's speed */
#define MULTIPROCESSOR_READ_RATE 18e9
#define DEVICE_READ_SHARE 0.65   /* of its memory's peak */
#define HOST_MEMORY_RATE 70e9    /* for the copies of all callers together */
#define CALL_ISSUE_SECONDS 30e-6 /* of the agent, which serves all callers */
#define LOOK_SECONDS 15e-6
#define LOOKED_BYTE_SECONDS 1.3e-12 /* on small pages */
#define WATCH_SECONDS 2e-3          /* for reading /proc, and allocating device memory */
#define WATCHED_BYTE_SECONDS 4e-12

/* These are from whole jobs, and serve only the report. */
#define TYPICAL_MEMORY_RATE 100e9
#define LONG_CALL_SECONDS 10e-3
#define LONG_CALL_EXCESS 0.25 /* cores that all multiply for long slow each other */

/* These are from counts alone. A real is packed, measured, converted and read back; a result's
 * residues are written and read, and so is C. */
#define INT8_EFFICIENCY 0.75 /* of the tensor cores' peak */
#define INT8_OPERAND_BYTES (4 * 8 + 2 * PLANES)
#define INT8_RESULT_BYTES (2 * MODULI + 2 * 8)

static bool is_double(enum element_type type) {
    return type_precision(type) == PRECISION_DOUBLE;
}

void add_cpu_work(struct cost *cost, const struct cpu_work *work) {
    const struct cpu_speed *cpu = cost->cpu;
    const struct cpu_rates *rate = cpu->is_openblas ? &cost->rates->openblas : &cost->rates->mkl;
    double threads =
        work->threads > 0 ? smaller(larger(1, work->threads), cpu->threads) : cpu->threads;
    double helpers = smaller(threads - 1, MOST_COUNTED_HELPERS);
    double peak =
        cpu->fp64_peak / (cpu->threads << cpu->narrowness) * (is_double(work->type) ? 1 : 2);

    /* What one thread would take. */
    double arithmetic = work->flops / (peak * rate->efficiency) +
                        work->solved * (double)type_sizes[work->type].parts * rate->solved;
    double byte =
        larger(rate->byte, MEMORY_BYTE_SECONDS * share_beyond(work->footprint, LARGE_CACHE_BYTES));
    double memory = work->bytes * byte + work->packed * rate->packed_byte *
                                             share_beyond(work->bytes, SHARED_CACHE_BYTES);
    double swept = work->swept * (1 + work->strided * (rate->strided - 1));
    double sweeps = swept * rate->swept_byte;
    memory +=
        swept * rate->uncached_byte * share_beyond(work->footprint, CORE_CACHE_BYTES * threads);

    double imbalance = smaller(arithmetic, IMBALANCED_FLOPS / peak) * IMBALANCE * helpers;
    double barrier = helpers > 0 ? rate->barrier + helpers * rate->barrier_thread : 0;
    double together = (arithmetic + imbalance + memory) / threads +
                      sweeps * (1 + rate->parallel_sweeps / threads) / (1 + rate->parallel_sweeps) +
                      work->barriers * barrier + helpers * rate->start_thread;
    struct cost phase = {.cpu_seconds =
                             smaller(together, (arithmetic + memory + sweeps) * MOST_THREAD_LOSS) +
                             work->scalars * rate->scalar};
    double streamed = work->bytes * share_beyond(work->footprint, LARGE_CACHE_BYTES);
    phase.likely_more = larger(0, streamed / TYPICAL_MEMORY_RATE - typical_cpu_seconds(&phase));
    add_cost(cost, &phase, 1);
}

double reported_cpu_seconds(const struct cost *cost) {
    return typical_cpu_seconds(cost) + cost->likely_more +
           LONG_CALL_EXCESS * larger(0, cost->cpu_seconds - LONG_CALL_SECONDS);
}

/* Two activities that run at once for this share of a phase. */
static double overlapped(double a, double b, double share) {
    return a + b - smaller(a, b) * share * MOST_OVERLAP;
}

/* Steps use no tensor cores, and are mostly latency, so slow FP64 costs them less than products.
 * Where their flops have been counted, the exchange is known to cost no more. */
static double step_seconds(const struct cost *cost, const struct gpu_work *work) {
    const struct rates *rate = cost->rates;
    const struct gpu_speed *gpu = cost->gpu;
    bool on_hopper = gpu->family->id == FAMILY_HOPPER;
    bool in_cluster = work->clustered && on_hopper && work->blocks <= MOST_CLUSTER_BLOCKS;
    double exchange = (in_cluster ? rate->cluster_step : rate->grid_step) +
                      smaller(work->blocks, gpu->multiprocessors) * rate->block_step;
    exchange = work->blocks > 0 ? exchange : 0;
    double slowness = is_double(work->type) ? larger(1, gpu->fp64_ratio / 12.0) : 1;
    double factor = (on_hopper ? 1 : PORTABLE_SLOWNESS) *
                    (type_sizes[work->type].parts == 2 ? rate->complex_step : 1);
    if (slowness == 1 || work->step_flops == 0)
        return (rate->step + exchange) * factor * slowness;
    return (rate->step * slowness + exchange) * factor +
           work->step_flops * gpu->multiprocessors / multiply_rate(gpu, work->type);
}

/* For each flop. */
static double int8_seconds(const struct gpu_speed *gpu, const struct multiplies *typical,
                           double read_rate) {
    double bytes = INT8_OPERAND_BYTES * (1 / typical->rows + 1 / typical->cols) +
                   INT8_RESULT_BYTES / typical->depth;
    return PLANES / (INT8_EFFICIENCY * gpu->int8_peak) + bytes / 2 / read_rate;
}

/* Of the kernels that fill the GPU. */
static double kernel_seconds(const struct gpu_speed *gpu, const struct gpu_work *work) {
    double read_rate = smaller(MULTIPROCESSOR_READ_RATE * gpu->multiprocessors,
                               DEVICE_READ_SHARE * gpu->memory_rate);
    double arithmetic =
        (work->deep_flops + work->flops / THIN_EFFICIENCY) / multiply_rate(gpu, work->type);
    const struct multiplies *typical = &work->multiplies;
    if (int8_pays(gpu->family, work->type, typical->rows, typical->cols, typical->depth))
        arithmetic +=
            typical->share *
            ((work->deep_flops + work->flops) * int8_seconds(gpu, typical, read_rate) - arithmetic);
    return arithmetic + (work->read > 0 ? work->read / read_rate : 0);
}

void add_gpu_work(struct cost *cost, const struct gpu_work *work) {
    const struct rates *rate = cost->rates;
    const struct gpu_speed *gpu = cost->gpu;
    if (!gpu)
        return;

    /* A matrix that does not fit goes up twice, and each window takes the panels before it. */
    double windows = work->held / (0.6 * (double)cost->memory);
    double trips = windows > 1 ? 1.7 + windows / 4 : 1, bytes = (work->up + work->down) * trips;
    double link = overlapped(work->up, work->down, 1) * trips / gpu->link;
    double copies = bytes * rate->copied_byte / cost->cpu->copy_threads;
    double pipelined = share_beyond(bytes, PIPELINE_BYTES);
    double transfers = overlapped(link, copies, pipelined) + work->columns * rate->column;
    double kernels = kernel_seconds(gpu, work), steps = work->steps * step_seconds(cost, work);
    double launches = work->launches * trips * rate->launch;
    cost->alone += overlapped(transfers, kernels + steps, pipelined) + launches +
                   work->backup * rate->backup_byte;

    /* Steps leave the other multiprocessors to other callers. */
    double busy = kernels + steps * smaller(1, work->blocks / gpu->multiprocessors);
    cost->shared += larger(larger(bytes / HOST_MEMORY_RATE, link), busy) + launches;
}

void add_look(struct cost *cost, double bytes) {
    cost->alone += LOOK_SECONDS + bytes * LOOKED_BYTE_SECONDS / cost->cpu->copy_threads;
}

void add_first_copy(struct cost *cost, double bytes) {
    cost->alone += WATCH_SECONDS + bytes * WATCHED_BYTE_SECONDS;
    add_gpu_work(cost, &(struct gpu_work){.up = bytes});
}

void add_cost(struct cost *cost, const struct cost *part, double times) {
    cost->cpu_seconds += part->cpu_seconds * times;
    cost->likely_more += part->likely_more * times;
    cost->alone += part->alone * times;
    cost->shared += part->shared * times;
}

double gpu_seconds(const struct cost *cost) {
    double start =
        cost->rates->start + cost->rates->wake * smaller(1, (cost->cpu->copy_threads - 1) / 6.0);
    return larger(start + cost->alone, (CALL_ISSUE_SECONDS + cost->shared) * cost->gpu->sharers);
}
