#include "copy_threads.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <xmmintrin.h>

#include "affinity.h"
#include "pace.h"
#include "src/base/host.h"
#include "src/base/thread.h"

/* Waking a thread takes as long as copying several chunks, so it spins before it sleeps. It ends
 * when idle, because a process whose main thread has left lives as long as any other. */
enum { SPINS = 4000, SPINS_PER_YIELD = 16, IDLE_SECONDS = 2 };

#define DISMISSAL_SECONDS 200e-6 /* the longest wait: a thread that is off its CPU takes a tick */
#define SETTLING_SECONDS 25e-6   /* from the last one's word that it will sleep */

atomic_bool copy_threads_were_called;

static atomic_uint wakeups, dismissals;
static atomic_int alive, awake, allowed;
static atomic_bool relieved;
static _Atomic uint64_t numbers_of_awake = 1, numbers_of_alive = 1; /* a bit for each */
static do_some *_Atomic works[WORK_COUNT];

/* Two, and each of those wakes two more, so that no thread pays for waking them all. */
static void wake_two(void) {
    int now = awake;
    if (now < allowed && now < alive && !relieved)
        thread_wake(&wakeups, now + 1 < allowed ? 2 : 1);
}

static int take_number(_Atomic uint64_t *taken) {
    for (int number = 1; number < 64; number++)
        if (!(*taken >> number & 1) &&
            !(atomic_fetch_or(taken, (uint64_t)1 << number) >> number & 1))
            return number;
    return 0;
}

static void give_number_back(_Atomic uint64_t *taken, int number) {
    *taken &= ~((uint64_t)1 << number) | 1;
}

static bool do_any(int number) {
    bool did = false;
    for (int kind = 0; kind < WORK_COUNT; kind++)
        did |= works[kind] && works[kind](number);
    return did;
}

/* If no CPU looks idle, several threads wake on the same one, and without yielding they would hold
 * each other up. A thread that stands in is the program's, so it is never bound and passes NULL. */
static void work_while_there_is_some(struct affinity *affinity) {
    bool stands_in = !affinity;
    unsigned dismissed = dismissals;
    int number = take_number(&numbers_of_awake);
    wake_two();
    for (uint64_t idle = 1; relieved == stands_in && (stands_in || idle < SPINS); idle++) {
        if (!stands_in)
            affinity_avoid(affinity, pace_caller_cpu());
        if (do_any(number))
            idle = 0;
        else if (dismissals != dismissed && !stands_in)
            break;
        else if (!pace_nap_if_due(idle == 1) && idle % SPINS_PER_YIELD == 0)
            sched_yield();
        else
            _mm_pause();
    }
    give_number_back(&numbers_of_awake, number);
}

int copy_threads_awake(void) {
    return awake;
}

void copy_threads_dismiss(void) {
    copy_threads_were_called = false;
    dismissals++;
    double now = clock_seconds(), deadline = now + DISMISSAL_SECONDS;
    for (double settled = now; (awake > 0 || now < settled) && now < deadline;
         now = clock_seconds()) {
        if (awake > 0) {
            dismissals++; /* again, for a thread that was still waking */
            settled = now + SETTLING_SECONDS;
        }
        _mm_pause();
    }
}

void copy_threads_relieve(bool is_relieved) {
    relieved = is_relieved;
}

void copy_threads_stand_in(void) {
    work_while_there_is_some(NULL);
}

static void *live(void *unused) {
    (void)unused;
    prctl(PR_SET_NAME, "gpublas-copy");
    host_enter_default_float_state();
    struct affinity affinity = affinity_of_thread(take_number(&numbers_of_alive));
    unsigned seen;
    do {
        if (++awake <= allowed)
            work_while_there_is_some(&affinity);
        seen = wakeups;
        awake--;
    } while (thread_sleep_on(&wakeups, seen, IDLE_SECONDS));
    give_number_back(&numbers_of_alive, affinity.index);
    alive--;
    return NULL;
}

static void after_fork_in_child(void) {
    alive = awake = 0;
    numbers_of_awake = numbers_of_alive = 1;
    pace_set(false);
    affinity_forget();
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* The caller starts them all: a thread that did would get a malloc arena of its own. */
void copy_threads_call(struct copiers copiers, enum copy_work kind, do_some *work, int most_new) {
    static pthread_once_t watching = PTHREAD_ONCE_INIT;
    if (!works[kind])
        works[kind] = work;
    if (!copy_threads_were_called)
        copy_threads_were_called = true;
    if (allowed != copiers.threads - 1)
        allowed = copiers.threads - 1;
    wake_two();
    for (int started = 0; started < most_new && alive < copiers.threads - 1 && !relieved;
         started++) {
        sigset_t mask = thread_block_signals();
        pthread_once(&watching, watch_for_forks);
        if (++alive >= copiers.threads || !thread_start(live, NULL, NULL, copiers.cpus))
            alive--;
        thread_restore_signals(&mask);
    }
}
