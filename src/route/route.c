#include "route.h"

#include <math.h>
#include <pthread.h>

#include "cpus.h"
#include "keeping.h"
#include "loan.h"
#include "src/base/call_memory.h"
#include "src/base/host.h"
#include "src/base/log.h"
#include "src/base/report.h"
#include "src/base/settings.h"
#include "src/base/thread.h"
#include "src/base/trace.h"
#include "src/gpu/gpu.h"

#define CALL_SECONDS 50e-6 /* no GPU call is shorter */

enum {
    MOST_COPY_THREADS = 16, /* more than it takes to fill the link */
    MOST_ASSUMED_SHARERS = 16,
    MOST_PLANS = 3
};

/* No agent is started for a call that even this GPU would not speed up. */
static const struct gpu_speed best_gpu = {&hopper_family,     132, 67e12, 2, 51.2e9, 1,
                                          .memory_rate = 8e12};

struct cpu_speed route_cpu_threads(const struct blas *blas) {
    const struct host *host = host_description();
    const struct cpus *cpus = process_cpus();
    int asked = settings()->blas_threads;
    int threads = blas->count_threads ? blas->count_threads() : asked;
    threads = (int)clamp64(threads, 1, host->quota);

    /* A BLAS that has been told to use fewer threads speaks for the program. Of many CPUs, some are
     * left for the agent, which every copy waits for. */
    int64_t usable = min64(cpus->count, host->quota), copy_threads = settings()->threads;
    if (copy_threads == 0) {
        copy_threads = min64(MOST_COPY_THREADS, asked ? asked : INT32_MAX);
        copy_threads = min64(copy_threads,
                             blas->count_threads && !cpus->bound_by_openmp ? threads : INT32_MAX);
        copy_threads = min64(copy_threads, usable - usable / 8);
    }
    return (struct cpu_speed){.threads = threads, .copy_threads = (int)min64(copy_threads, usable)};
}

struct cpu_speed route_cpu_speed(const struct blas *blas) {
    const struct host *host = host_description();
    struct cpu_speed cpu = route_cpu_threads(blas);
    cpu.fp64_peak = host->core_peak * (double)min64(cpu.threads, host->cores);
    cpu.narrowness = (int)max64(0, (int)host_vectors() - (int)blas_vectors(blas));
    cpu.is_openblas = blas->is_openblas;
    return cpu;
}

struct copiers route_copiers(const struct cpu_speed *cpu) {
    return (struct copiers){cpu->copy_threads, &process_cpus()->set};
}

/* A program that uses few of the machine's cores is often one of many. Routing may not look at the
 * load, so a call goes to the GPU only if that pays even when the other cores do the same. Cores
 * that are all at work are each a third slower, so three such callers count as two. */
struct gpu_speed route_gpu_speed(const struct gpu_speed *gpu, const struct cpu_speed *cpu) {
    const struct host *host = host_description();
    int64_t callers = min64(host->online, host->quota) / max64(cpu->threads, cpu->copy_threads);
    struct gpu_speed shared = *gpu;
    shared.sharers = (int)max64(gpu->sharers, (2 * min64(callers, MOST_ASSUMED_SHARERS) + 1) / 3);
    return shared;
}

int64_t route_memory_limit(void) {
    return settings()->memory ? settings()->memory : INT64_MAX;
}

/* One task on its way through the GPU route. */
struct attempt {
    struct task *task;
    struct cpu_speed cpu;
    double cpu_seconds; /* the time to beat; infinite if the GPU is forced */
    struct channel *channel;
    struct loan loan;
    struct keeping keeping;
    int cancel_state;
    struct outcome outcome;
};

static bool pays(const struct attempt *attempt, const struct gpu_speed *gpu, int64_t memory) {
    const struct task *task = attempt->task;
    if (task->kind->needs_copy && !uses_copy(task))
        return false;
    if (isinf(attempt->cpu_seconds))
        return true;
    struct gpu_speed shared = route_gpu_speed(gpu, &attempt->cpu);
    struct cost cost = task_cost(task, cost_on(&attempt->cpu, &shared, memory), &task->kept);
    return gpu_is_faster(&cost);
}

static void weigh_keeping(struct attempt *attempt, const struct gpu_speed *gpu,
                          void (*step)(struct keeping *, struct task *, struct cost)) {
    struct gpu_speed shared = route_gpu_speed(gpu, &attempt->cpu);
    step(&attempt->keeping, attempt->task, cost_on(&attempt->cpu, &shared, route_memory_limit()));
}

/* Plans as if the GPU were empty, and again only if the plan needs more than can be had. */
static enum reason plan_and_reserve(struct attempt *attempt, struct queue **queue) {
    struct task *task = attempt->task;
    const struct gpu_speed *gpu = &gpu_greeting(attempt->channel)->gpu.speed;
    int64_t memory = route_memory_limit();
    enum reason reason = REASON_MEMORY;
    for (int plans = 0; plans < MOST_PLANS && reason == REASON_MEMORY; plans++) {
        if (!pays(attempt, gpu, memory))
            return plans ? REASON_MEMORY : REASON_SMALL;
        int64_t bytes = task->kind->plan(task, task_capacity(&attempt->cpu, gpu, memory));
        if (!bytes)
            break;
        reason = gpu_reserve(attempt->channel, bytes, attempt->keeping.requests, task->copiers,
                             &memory, queue);
        if (gpu_greeting(attempt->channel)->status.reason != REASON_NONE)
            break;
    }
    return reason;
}

static enum reason reserve(struct attempt *attempt, struct queue **queue) {
    if (uses_copy(attempt->task))
        gpu_wake_agent(attempt->channel); /* while the pages are looked at */
    weigh_keeping(attempt, &gpu_greeting(attempt->channel)->gpu.speed, keeping_check);
    enum reason reason;
    do {
        *queue = NULL;
        reason = plan_and_reserve(attempt, queue);
    } while (*queue && !keeping_locate(&attempt->keeping, attempt->task, attempt->channel));
    return reason;
}

/* A failure is told once. A missing GPU is nothing to complain of unless it was asked for. */
static void explain(const struct status *status) {
    static atomic_flag told_failure = ATOMIC_FLAG_INIT, told_obstacle = ATOMIC_FLAG_INIT;
    if (status->reason == REASON_NONE || !*status->obstacle.text)
        return;
    if (status->reason != REASON_FAILED)
        report_obstacle(&status->obstacle);
    if (status->reason == REASON_FAILED && !atomic_flag_test_and_set(&told_failure))
        log_warning("the GPU failed (%s); calls are computed on the CPU until it works again",
                    status->obstacle.text);
    if (status->reason != REASON_FAILED && !atomic_flag_test_and_set(&told_obstacle))
        (settings()->mode == MODE_GPU ? log_warning : log_note)("no GPU: %s",
                                                                status->obstacle.text);
}

static void leave(struct attempt *attempt) {
    struct channel *channel = attempt->channel;
    if (channel) {
        explain(&gpu_greeting(channel)->status);
        attempt->channel = NULL;
        gpu_leave(channel);
    }
}

static atomic_int has_gpu; /* at the last try: 1 or -1, and 0 before the first */

static struct outcome carry_out(struct attempt *attempt) {
    struct task *task = attempt->task;
    struct queue *queue = NULL;
    struct progress progress = {0};
    bool has_run = false;
    enum reason reason = gpu_enter(&attempt->channel);
    has_gpu = reason == REASON_NONE ? 1 : -1;
    if (reason == REASON_NONE)
        reason = reserve(attempt, &queue);
    if (queue) {
        trace_begin(task->name);
        loan_begin(&attempt->loan, task->blas, &attempt->cpu);
        queue_wake(queue); /* now that the agent cannot take the CPU of a borrowed thread */
        reason = keeping_start(&attempt->keeping, task, attempt->channel, queue);
        if ((has_run = reason == REASON_NONE)) {
            reason = task->kind->run(task, queue);
            progress = queue_drain(queue);
            if (task->kind->inspect)
                task->kind->inspect(task, &progress);
        }
        loan_end(&attempt->loan);
        trace_end();
    }
    if (progress.failed)
        reason = progress.stopped ? REASON_VALUES : REASON_FAILED;
    leave(attempt);
    if (has_run && reason == REASON_NONE)
        keeping_credit(&attempt->keeping, task); /* before `finish` makes calls of its own */
    bool computed = has_run && task->kind->finish(task, &progress);
    reason = reason == REASON_NONE && !computed ? REASON_VALUES : reason;
    return (struct outcome){reason, computed, reason == REASON_NONE && uses_copy(task)};
}

static void abandon(void *given) {
    struct attempt *attempt = given;
    if (attempt->channel)
        gpu_abandon(attempt->channel);
    loan_end(&attempt->loan);
    pthread_setcancelstate(attempt->cancel_state, NULL);
}

static void carry_out_uncancelled(void *given) {
    struct attempt *attempt = given;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &attempt->cancel_state);
    attempt->outcome = carry_out(attempt);
    pthread_setcancelstate(attempt->cancel_state, NULL);
}

static void screen_and_carry_out(void *given) {
    struct attempt *attempt = given;
    struct task *task = attempt->task;
    enum reason reason = task->kind->screen ? task->kind->screen(task) : REASON_NONE;
    if (reason == REASON_SMALL && settings()->mode == MODE_GPU)
        reason = REASON_NONE;
    if (reason == REASON_NONE && !(attempt->task = task_made_whole(task)))
        reason = REASON_MEMORY;
    attempt->outcome.reason = reason;
    if (reason != REASON_NONE)
        return;
    thread_guard(carry_out_uncancelled, abandon, attempt);
    task->exceptions = attempt->task->exceptions;
}

static struct outcome choose(struct task *task) {
    struct attempt attempt = {task, route_cpu_speed(task->blas), .cpu_seconds = INFINITY,
                              .cancel_state = PTHREAD_CANCEL_ENABLE};
    bool forced = settings()->mode == MODE_GPU;
    struct cost on_cpu = cost_on(&attempt.cpu, NULL, 0);
    if (!forced || report_is_wanted())
        task->work(task, &on_cpu);
    if (!forced)
        attempt.cpu_seconds = on_cpu.cpu_seconds;
    attempt.outcome.reason = REASON_SMALL;
    if (attempt.cpu_seconds < CALL_SECONDS)
        return attempt.outcome;
    weigh_keeping(&attempt, &best_gpu, keeping_choose);
    if (pays(&attempt, &best_gpu, route_memory_limit())) {
        task->copiers = route_copiers(&attempt.cpu);
        call_scope(screen_and_carry_out, &attempt);
    }
    if (attempt.outcome.reason == REASON_SMALL && attempt.keeping.reason != REASON_NONE)
        attempt.outcome.reason = attempt.keeping.reason;
    attempt.outcome.cpu_seconds = reported_cpu_seconds(&on_cpu);
    return attempt.outcome;
}

/* Copy threads and the caller must round alike. */
static struct outcome try_gpu(struct task *task) {
    if (settings()->mode == MODE_CPU)
        return (struct outcome){REASON_MODE, false};

    /* Interval arithmetic gets its bounds from a BLAS that rounds up or down; kernels cannot. */
    if (settings()->mode == MODE_AUTO && !host_rounds_to_nearest())
        return (struct outcome){REASON_ROUNDING, false};
    if (task->empty)
        return (struct outcome){REASON_EMPTY, false};
    unsigned float_state = host_enter_default_float_state();
    struct outcome outcome = choose(task);
    host_restore_float_state(float_state);
    host_raise_exceptions(task->exceptions);
    return outcome;
}

static void look_for_gpu(void *given) {
    struct attempt *attempt = given;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &attempt->cancel_state);
    has_gpu = gpu_enter(&attempt->channel) == REASON_NONE ? 1 : -1;
    leave(attempt);
    pthread_setcancelstate(attempt->cancel_state, NULL);
}

bool route_has_gpu(void) {
    if (!has_gpu) {
        unsigned float_state = host_enter_default_float_state();
        thread_guard(look_for_gpu, abandon,
                     &(struct attempt){.cancel_state = PTHREAD_CANCEL_ENABLE});
        host_restore_float_state(float_state);
    }
    return has_gpu > 0;
}

void route_clear_cpus(const struct blas *blas) {
    unsigned float_state = host_enter_default_float_state(); /* times are inexact */
    loan_note_forwarding(blas);
    gpu_dismiss_spinners();
    host_restore_float_state(float_state);
}

struct outcome route(struct task *task) {
    struct outcome outcome = try_gpu(task);
    if (!outcome.computed)
        route_make_way(task->blas);
    return outcome;
}
