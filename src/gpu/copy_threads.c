#include "copy_threads.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <xmmintrin.h>

#include "src/base/host.h"
#include "src/base/range.h"

/* Waking a thread takes as long as copying several chunks, so it spins a little before it sleeps.
 */
enum { SPINS = 4000, SPINS_PER_YIELD = 16 };

static struct copy_work copy_work;
static sem_t alarm_bell;
static atomic_int awake, allowed;
static int started;

/* Two, and each of those wakes two more, so that no thread pays for waking them all. */
void workers_wake(void) {
    for (int tries = 0; tries < 2; tries++) {
        int now = awake;
        if (now >= allowed || !copy_work.is_plenty())
            return;
        if (atomic_compare_exchange_strong(&awake, &now, now + 1))
            sem_post(&alarm_bell);
    }
}

/* A CPU BLAS's threads spin for a while after each call. No CPU looks idle then, so several of
 * ours wake on the same one, and without yielding they would hold each other up. */
static void *work(void *unused) {
    (void)unused;
    host_enter_default_float_state();
    for (;;) {
        if (sem_wait(&alarm_bell) != 0)
            continue;
        workers_wake();
        for (int idle = 1; idle < SPINS; idle++) {
            if (copy_work.do_some())
                idle = 0;
            else if (idle % SPINS_PER_YIELD == 0)
                sched_yield();
            else
                _mm_pause();
        }
        awake--;
    }
    return NULL;
}

void workers_enlist(int threads, struct copy_work given) {
    if (!copy_work.do_some) {
        copy_work = given;
        sem_init(&alarm_bell, 0, 0);
    }
    while (started < threads - 1 && host_start_thread(work, "gpublas-copy"))
        started++;
    allowed = (int)min64(started, threads - 1);
}
