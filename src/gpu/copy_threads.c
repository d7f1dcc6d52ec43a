#include "copy_threads.h"

#include <xmmintrin.h>

#include "src/base/host.h"
#include "src/base/thread.h"

/* Waking a thread takes as long as copying several chunks, so it spins before it sleeps. It ends
 * when idle, because a process whose main thread has left lives as long as any other. */
enum { SPINS = 4000, SPINS_PER_YIELD = 16, IDLE_SECONDS = 2 };

static atomic_uint alarm_bell;
static atomic_int alive, awake, allowed;

/* Two, and each of those wakes two more, so that no thread pays for waking them all. */
static void wake_two(void) {
    int now = awake;
    if (now < allowed && now < alive)
        thread_wake(&alarm_bell, now + 1 < allowed ? 2 : 1);
}

/* A CPU BLAS's threads spin for a while after each call. No CPU looks idle then, so several of
 * ours wake on the same one, and without yielding they would hold each other up. */
static void work_while_there_is_some(bool (*do_some)(void)) {
    wake_two();
    for (int idle = 1; idle < SPINS; idle++) {
        if (do_some())
            idle = 0;
        else if (idle % SPINS_PER_YIELD == 0)
            sched_yield();
        else
            _mm_pause();
    }
}

static void *live(void *do_some) {
    host_enter_default_float_state();
    unsigned seen;
    do {
        if (++awake <= allowed)
            work_while_there_is_some((bool (*)(void))do_some);
        seen = alarm_bell;
        awake--;
    } while (thread_sleep_on(&alarm_bell, seen, IDLE_SECONDS));
    alive--;
    return NULL;
}

/* The caller starts them all: a thread that did would get a malloc arena of its own. */
void copy_threads_call(struct copiers copiers, bool (*do_some)(void)) {
    if (allowed != copiers.threads - 1)
        allowed = copiers.threads - 1;
    wake_two();
    for (int started = 0; started < 2 && alive < copiers.threads - 1; started++) {
        sigset_t mask = thread_block_signals();
        if (++alive >= copiers.threads ||
            !thread_start(live, (void *)do_some, "gpublas-copy", copiers.cpus))
            alive--;
        thread_restore_signals(&mask);
    }
}

void copy_threads_forget(void) {
    alive = awake = 0;
}
