#include "route.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "src/base/host.h"
#include "src/base/log.h"
#include "src/base/settings.h"
#include "src/base/trace.h"
#include "src/gpu/gpu.h"
#include "src/gpu/queue.h"
#include "src/level3/fallback.h"

enum { MOST_COPY_THREADS = 16 }; /* more than it takes to fill the link */

/* Modelled nanoseconds: lost by not having started CUDA, and waiting for the GPU right now. */
static _Atomic int64_t time_lost, time_queued;

struct cpu_speed route_cpu_speed(const struct blas *blas) {
    const struct host *host = host_description();
    int asked = settings()->blas_threads;
    int threads = blas->count_threads ? blas->count_threads() : asked;
    threads = (int)clamp64(threads, 1, host->quota);

    /* A BLAS that has been told to use fewer threads speaks for the program. */
    int64_t copy_threads = settings()->threads;
    if (copy_threads == 0) {
        copy_threads = min64(MOST_COPY_THREADS, asked ? asked : INT32_MAX);
        copy_threads = min64(copy_threads, blas->count_threads ? threads : INT32_MAX);
    }
    return (struct cpu_speed){
        .fp64_peak = host->core_peak * (double)min64(threads, host->cores),
        .threads = threads,
        .copy_threads = (int)min64(copy_threads, min64(host->allowed, host->quota)),
    };
}

int64_t route_memory_limit(void) {
    return settings()->memory ? settings()->memory : INT64_MAX;
}

/* One batch on its way through the GPU route. */
struct attempt {
    const struct product_batch *batch;
    struct blas *blas;
    struct cpu_speed cpu;
    double cpu_seconds; /* the time to beat */
    struct gpu_capacity capacity;
    struct layout layout;
    int64_t merged;
};

static double gpu_seconds(const struct attempt *attempt, const struct gpu_speed *gpu,
                          int64_t memory) {
    return model_gpu_seconds(attempt->batch, &attempt->cpu, gpu, memory);
}

static int64_t nanoseconds(double seconds) {
    return seconds < 1e6 ? (int64_t)(seconds * 1e9) : (int64_t)1e15;
}

static enum reason start_gpu(bool forced) {
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    enum reason reason = gpu_start(forced);
    if (reason == REASON_NO_GPU && !atomic_flag_test_and_set(&explained))
        (forced ? log_warning : log_note)("no GPU: %s", gpu_obstacle());
    return reason;
}

/* CUDA starts once staying on the CPU has cost as much as a start, so no program can lose more
 * than that one start. */
static enum reason decide(const struct attempt *attempt, double *seconds) {
    if (attempt->cpu_seconds < CALL_SECONDS)
        return REASON_SMALL;
    if (gpu_status() != REASON_NONE) {
        double gain =
            attempt->cpu_seconds - gpu_seconds(attempt, &assumed_gpu, route_memory_limit());
        if (gain <= 0)
            return REASON_SMALL;
        int64_t lost = nanoseconds(gain);
        if (gpu_status() == REASON_NOT_STARTED &&
            atomic_fetch_add(&time_lost, lost) + lost < nanoseconds(CUDA_START_SECONDS))
            return REASON_NOT_STARTED;
        enum reason reason = start_gpu(false);
        if (reason != REASON_NONE)
            return reason;
    }
    *seconds = gpu_seconds(attempt, &gpu_description()->speed, route_memory_limit());
    if (*seconds >= attempt->cpu_seconds)
        return REASON_SMALL;
    return *seconds + 1e-9 * (double)time_queued < attempt->cpu_seconds ? REASON_NONE : REASON_BUSY;
}

/* Plans as if the GPU were empty, and again only if the plan needs more than can be had. */
static CUresult reserve(struct attempt *attempt, struct device *device) {
    const struct gpu_speed *gpu = &gpu_description()->speed;
    attempt->capacity = model_capacity(gpu, route_memory_limit());
    if (!plan_batch(attempt->batch, &attempt->capacity, &attempt->layout))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (layout_total(&attempt->layout) <= device->memory_bytes)
        return CUDA_SUCCESS;

    int64_t budget;
    CUresult result = device_budget(device, settings()->memory, &budget);
    if (result != CUDA_SUCCESS)
        return result;
    if (layout_total(&attempt->layout) > budget) {
        attempt->capacity = model_capacity(gpu, budget);
        if (!plan_batch(attempt->batch, &attempt->capacity, &attempt->layout) ||
            gpu_seconds(attempt, gpu, budget) > attempt->cpu_seconds)
            return CUDA_ERROR_OUT_OF_MEMORY;
    }
    return device_reserve(device, layout_total(&attempt->layout), budget);
}

static enum reason run_on_gpu(struct attempt *attempt) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    struct device *device;
    enum reason reason = gpu_acquire(&device);
    if (reason != REASON_NONE)
        return reason;
    CUresult result = reserve(attempt, device);
    if (result == CUDA_SUCCESS) {
        result = pipeline_run(device, attempt->batch, &attempt->capacity, &attempt->layout,
                              attempt->cpu.copy_threads, &attempt->merged);
        if (result == CUDA_ERROR_OUT_OF_MEMORY && !atomic_flag_test_and_set(&warned))
            log_warning("the GPU ran out of memory during a call, which is finished on the CPU");
    }
    return gpu_release(result);
}

/* C was written piece by piece, once each, so the CPU takes over at the first missing piece. */
static void recover_step(void *context, const struct product *product, const struct step *step) {
    struct attempt *attempt = context;
    if (step->stream == STREAM_DOWN && attempt->merged-- <= 0)
        fallback_block(product, step->transfer.to.block, attempt->blas);
}

static struct outcome carry_out(struct attempt *attempt) {
    enum reason reason = run_on_gpu(attempt);
    if (reason != REASON_NONE && attempt->merged == 0)
        return (struct outcome){reason, false};
    if (reason != REASON_NONE)
        schedule_batch(attempt->batch, &attempt->capacity, &attempt->layout, 0,
                       (struct sink){recover_step, attempt});
    for (int64_t i = 0; i < attempt->batch->count; i++)
        if (product_is_empty(&attempt->batch->groups[i].shape))
            fallback_group(&attempt->batch->groups[i], attempt->blas);
    return (struct outcome){reason, true};
}

static struct outcome route(const char *name, const struct product_batch *batch,
                            struct blas *blas) {
    struct attempt attempt = {batch, blas, route_cpu_speed(blas), .cpu_seconds = INFINITY};
    double seconds = 0;
    bool forced = settings()->mode == MODE_GPU;
    if (!forced)
        attempt.cpu_seconds = model_cpu_seconds(batch, &attempt.cpu);
    enum reason reason = forced ? start_gpu(true) : decide(&attempt, &seconds);
    if (reason != REASON_NONE)
        return (struct outcome){reason, false};

    trace_begin(name);
    time_queued += nanoseconds(seconds);
    struct outcome outcome = carry_out(&attempt);
    time_queued -= nanoseconds(seconds);
    trace_end();
    return outcome;
}

/* Copy threads and the caller must round alike, and a cancelled thread must not keep the GPU. */
struct outcome route_batch(const char *name, const struct product_batch *batch, struct blas *blas) {
    if (settings()->mode == MODE_CPU)
        return (struct outcome){REASON_MODE, false};

    /* Interval arithmetic gets its bounds from a BLAS that rounds up or down; kernels cannot. */
    if (settings()->mode == MODE_AUTO && !host_rounds_to_nearest())
        return (struct outcome){REASON_ROUNDING, false};
    int cancel_state;
    unsigned float_state = host_enter_default_float_state();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct outcome outcome =
        batch_flops(batch) == 0 ? (struct outcome){REASON_EMPTY, false} : route(name, batch, blas);
    pthread_setcancelstate(cancel_state, NULL);
    host_restore_float_state(float_state);
    return outcome;
}
