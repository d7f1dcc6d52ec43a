#include "route.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "src/base/host.h"
#include "src/base/log.h"
#include "src/base/settings.h"
#include "src/base/trace.h"
#include "src/gpu/gpu.h"

enum { MOST_COPY_THREADS = 16 }; /* more than it takes to fill the link */

const struct gpu_speed assumed_gpu = {&hopper_family, 132, 60e12, 2, 25e9, 1};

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

/* One task on its way through the GPU route. */
struct attempt {
    struct task *task;
    struct cpu_speed cpu;
    double cpu_seconds; /* the time to beat */
};

static double gpu_seconds(const struct attempt *attempt, const struct gpu_speed *gpu,
                          int64_t memory) {
    return attempt->task->kind->gpu_seconds(attempt->task, &attempt->cpu, gpu, memory);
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
    struct task *task = attempt->task;
    const struct gpu_speed *gpu = &gpu_description()->speed;
    int64_t bytes =
        task->kind->plan(task, model_capacity(gpu, route_memory_limit() - COUNTER_BYTES));
    if (!bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (bytes + COUNTER_BYTES <= device->memory_bytes)
        return CUDA_SUCCESS;

    int64_t budget;
    CUresult result = device_budget(device, settings()->memory, &budget);
    if (result != CUDA_SUCCESS)
        return result;
    if (bytes + COUNTER_BYTES > budget) {
        bytes = task->kind->plan(task, model_capacity(gpu, budget - COUNTER_BYTES));
        if (!bytes || gpu_seconds(attempt, gpu, budget) > attempt->cpu_seconds)
            return CUDA_ERROR_OUT_OF_MEMORY;
    }
    return device_reserve(device, bytes + COUNTER_BYTES, budget);
}

static struct outcome carry_out(struct attempt *attempt) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    struct task *task = attempt->task;
    struct device *device;
    enum reason reason = gpu_acquire(&device);
    if (reason != REASON_NONE)
        return (struct outcome){reason, false};
    CUresult result = reserve(attempt, device);
    if (result != CUDA_SUCCESS)
        return (struct outcome){gpu_release(result), false};

    struct queue *queue = queue_open(device, attempt->cpu.copy_threads);
    enum reason declined = task->kind->run(task, queue);
    struct progress progress = queue_drain(queue);
    if (queue_error(queue) == CUDA_ERROR_OUT_OF_MEMORY && !atomic_flag_test_and_set(&warned))
        log_warning("the GPU ran out of memory during a call, which is finished on the CPU");
    reason = gpu_release(queue_error(queue));
    if (progress.not_finite && reason == REASON_NONE)
        reason = REASON_VALUES;
    return (struct outcome){progress.failed ? reason : declined,
                            task->kind->finish(task, &progress)};
}

static struct outcome choose_and_run(struct task *task) {
    struct attempt attempt = {task, route_cpu_speed(task->blas), .cpu_seconds = INFINITY};
    double seconds = 0;
    bool forced = settings()->mode == MODE_GPU;
    if (!forced)
        attempt.cpu_seconds = task->kind->cpu_seconds(task, &attempt.cpu);
    enum reason reason = forced ? start_gpu(true) : decide(&attempt, &seconds);
    if (reason != REASON_NONE)
        return (struct outcome){reason, false};

    trace_begin(task->name);
    time_queued += nanoseconds(seconds);
    struct outcome outcome = carry_out(&attempt);
    time_queued -= nanoseconds(seconds);
    trace_end();
    return outcome;
}

/* Copy threads and the caller must round alike, and a cancelled thread must not keep the GPU. */
struct outcome route(struct task *task) {
    if (settings()->mode == MODE_CPU)
        return (struct outcome){REASON_MODE, false};

    /* Interval arithmetic gets its bounds from a BLAS that rounds up or down; kernels cannot. */
    if (settings()->mode == MODE_AUTO && !host_rounds_to_nearest())
        return (struct outcome){REASON_ROUNDING, false};
    if (task->empty)
        return (struct outcome){REASON_EMPTY, false};
    int cancel_state;
    unsigned float_state = host_enter_default_float_state();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct outcome outcome = choose_and_run(task);
    pthread_setcancelstate(cancel_state, NULL);
    host_restore_float_state(float_state);
    host_raise_exceptions(task->exceptions);
    return outcome;
}
