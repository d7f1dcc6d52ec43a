#include "copy_threads.h"

#include <xmmintrin.h>

#include "src/base/host.h"
#include "src/base/thread.h"

/* Waking a thread takes as long as copying several chunks, so it spins before it sleeps. It ends
 * when idle, because a process whose main thread has left lives as long as any other. */
enum { SPINS = 4000, SPINS_PER_YIELD = 16, IDLE_SECONDS = 2 };

static atomic_uint alarm_bell;
static atomic_int alive, awake, allowed;
static _Atomic(const cpu_set_t *) their_cpus;
static bool (*_Atomic their_work)(void);

/* Two, and each of those wakes two more, so that no thread pays for waking them all. */
static void wake_two(void) {
    int now = awake;
    if (now < allowed && now < alive)
        thread_wake(&alarm_bell, now + 1 < allowed ? 2 : 1);
}

/* A CPU BLAS's threads spin for a while after each call. No CPU looks idle then, so several of
 * ours wake on the same one, and without yielding they would hold each other up. */
static void work_while_there_is_some(void) {
    wake_two();
    for (int idle = 1; idle < SPINS; idle++) {
        if (their_work())
            idle = 0;
        else if (idle % SPINS_PER_YIELD == 0)
            sched_yield();
        else
            _mm_pause();
    }
}

static void *live(void *unused) {
    (void)unused;
    sched_setaffinity(0, sizeof(cpu_set_t), their_cpus);
    host_enter_default_float_state();
    unsigned seen;
    do {
        if (++awake <= allowed)
            work_while_there_is_some();
        seen = alarm_bell;
        awake--;
    } while (thread_sleep_on(&alarm_bell, seen, IDLE_SECONDS));
    alive--;
    return NULL;
}

/* Threads born to a caller that is bound would all begin on its CPU, and may be slow to leave. */
static cpu_set_t birthplace(const cpu_set_t *cpus, int number) {
    cpu_set_t own, chosen;
    if (sched_getaffinity(0, sizeof own, &own) != 0 || CPU_COUNT(&own) >= CPU_COUNT(cpus))
        return *cpus;
    int cpu = sched_getcpu();
    while (number > 0) {
        cpu = (cpu + 1) % CPU_SETSIZE;
        number -= CPU_ISSET(cpu, cpus) != 0;
    }
    CPU_ZERO(&chosen);
    CPU_SET(cpu, &chosen);
    return chosen;
}

/* The caller starts them all: a thread that did would get a malloc arena of its own. */
static void start_one(struct copiers copiers, bool (*do_some)(void)) {
    sigset_t mask = thread_block_signals();
    int number = ++alive;
    cpu_set_t first = birthplace(copiers.cpus, number);
    their_cpus = copiers.cpus;
    their_work = do_some;
    if (number >= copiers.threads || !thread_start(live, NULL, "gpublas-copy", &first))
        alive--;
    thread_restore_signals(&mask);
}

void copy_threads_call(struct copiers copiers, bool (*do_some)(void)) {
    if (allowed != copiers.threads - 1)
        allowed = copiers.threads - 1;
    wake_two();
    for (int started = 0; started < 2 && alive < copiers.threads - 1; started++)
        start_one(copiers, do_some);
}

void copy_threads_forget(void) {
    alive = awake = 0;
}
