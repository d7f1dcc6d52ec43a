#include "gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "src/base/host.h"
#include "src/base/log.h"

enum { IDLE_SECONDS = 3, EXIT_GRACE_SECONDS = 2 };

static _Atomic enum reason status = REASON_NOT_STARTED;
static struct gpu_description description;
static struct obstacle obstacle;

/* The turn guards the device and all that follows it. A forked child never touches it. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t memory_taken = PTHREAD_COND_INITIALIZER;
static struct device device;
static int64_t turns_taken;
static bool has_janitor, warned;

static _Thread_local bool holds_turn, is_exiting;

enum reason gpu_status(void) {
    return status;
}

const struct gpu_description *gpu_description(void) {
    return &description;
}

const char *gpu_obstacle(void) {
    return obstacle.text;
}

static void take_turn(void) {
    pthread_mutex_lock(&turn);
    holds_turn = true;
}

static void end_turn(void) {
    holds_turn = false;
    pthread_mutex_unlock(&turn);
}

/* Gives memory back once a whole period has passed without a call, then sleeps without end. */
static void *janitor(void *unused) {
    (void)unused;
    pthread_mutex_lock(&turn);
    for (;;) {
        while (device.memory_bytes == 0 || status != REASON_NONE)
            pthread_cond_wait(&memory_taken, &turn);
        int64_t seen = turns_taken;
        pthread_mutex_unlock(&turn);
        nanosleep(&(struct timespec){.tv_sec = IDLE_SECONDS}, NULL);
        pthread_mutex_lock(&turn);
        if (turns_taken == seen && status == REASON_NONE)
            device_release_memory(&device);
    }
    return NULL;
}

static void after_fork_in_child(void) {
    if (status != REASON_NO_GPU)
        status = REASON_FORKED;
}

/* Registered after CUDA has started, so it runs before the driver's own clean-up: no thread is
 * inside the driver by then. */
static void before_exit(void) {
    if (status == REASON_FORKED)
        return;
    is_exiting = true;
    status = REASON_EXITING;
    if (!holds_turn) {
        take_turn();
        end_turn();
    }
}

/* The CPU BLAS is about to free its buffers, and a thread that moved there from the GPU now
 * would crash in it. The process is nearly always gone before this pause is over. */
static enum reason stand_aside(enum reason reason) {
    static _Thread_local bool paused;
    if (reason == REASON_EXITING && !is_exiting && !paused) {
        paused = true;
        struct timespec left = {.tv_sec = EXIT_GRACE_SECONDS};
        while (nanosleep(&left, &left) != 0)
            continue;
    }
    return reason;
}

static bool open_device(void) {
    if (!driver_start(&obstacle) || !survey_gpus(&description, &obstacle))
        return false;
    device.handle = description.device;
    device.family = description.speed.family;
    CUresult result = device_enter(&device);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return obstruct(&obstacle,
                        "GPU %d is full, or host memory cannot be pinned; see what "
                        "nvidia-smi shows on it, and ulimit -l",
                        description.index);
    if (result != CUDA_SUCCESS)
        return obstruct(&obstacle, "GPU %d (%s) cannot be used (%s); check nvidia-smi",
                        description.index, description.name, driver_error_name(result));
    device_leave(&device);
    atexit(before_exit);
    has_janitor = host_start_thread(janitor, "gpublas-idle");
    return true;
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

enum reason gpu_start(bool wait) {
    static pthread_once_t watching = PTHREAD_ONCE_INIT;
    if (status != REASON_NOT_STARTED)
        return stand_aside(status);
    pthread_once(&watching, watch_for_forks);
    if (wait)
        pthread_mutex_lock(&turn);
    else if (pthread_mutex_trylock(&turn) != 0)
        return REASON_NOT_STARTED;

    if (status == REASON_NOT_STARTED) {
        /* The driver's threads inherit the mask, and must not take the program's signals. */
        sigset_t mask = host_block_signals();
        enum reason expected = REASON_NOT_STARTED;
        atomic_compare_exchange_strong(&status, &expected,
                                       open_device() ? REASON_NONE : REASON_NO_GPU);
        host_restore_signals(&mask);
    }
    pthread_mutex_unlock(&turn);
    return status;
}

/* Lack of memory passes. Anything else may have poisoned the context, so it is final. */
static enum reason conclude_turn(CUresult result) {
    enum reason reason = result == CUDA_SUCCESS               ? REASON_NONE
                         : result == CUDA_ERROR_OUT_OF_MEMORY ? REASON_MEMORY
                         : result == CUDA_ERROR_DEINITIALIZED ? REASON_EXITING
                                                              : REASON_FAILED;
    if (reason == REASON_FAILED || reason == REASON_EXITING) {
        enum reason expected = REASON_NONE;
        atomic_compare_exchange_strong(&status, &expected, reason);
        is_exiting |= reason == REASON_EXITING;
    }
    if (reason == REASON_FAILED && !warned) {
        warned = true;
        log_warning("the GPU failed (%s); this call and later ones are computed on the CPU",
                    driver_error_name(result));
    }
    if (reason == REASON_FAILED || !has_janitor)
        device_release_memory(&device);
    turns_taken++;
    pthread_cond_signal(&memory_taken);
    end_turn();
    return reason;
}

enum reason gpu_acquire(struct device **entered) {
    take_turn();
    enum reason reason = status;
    if (reason != REASON_NONE) {
        end_turn();
        return stand_aside(reason);
    }
    CUresult result = device_enter(&device);
    *entered = &device;
    return result == CUDA_SUCCESS ? REASON_NONE : conclude_turn(result);
}

enum reason gpu_release(CUresult result) {
    device_leave(&device);
    return conclude_turn(result);
}
