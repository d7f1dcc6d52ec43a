#include "issuer.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "commands.h"
#include "context.h"
#include "src/base/thread.h"
#include "src/gpu/shared_memory.h"

/* Waking takes some 50 us, which only a short call would notice. So long kernels are napped
 * through. */
#define SPIN_SECONDS 200e-6
#define SPIN_SECONDS_IN_CALL 2e-3
#define NAP_SECONDS 40e-6
#define SLEEP_SECONDS 1.0 /* matters only if a caller has scribbled on the doorbell */

/* A CPU BLAS's threads spin on every other core after each call, and a yield to one of them costs a
 * time slice. So may a yield to one of many callers. A thread that naps gets its core back at
 * once. */
#define LONG_YIELD_SECONDS 1e-3
#define NO_YIELD_SECONDS 0.25
enum { MANY_CALLS = 4, TIMER_SLACK_NS = 5000 };

static struct lane_slot {
    pthread_mutex_t lock;
    _Atomic(struct served_lane *) lane;
} slots[MOST_LANES];

static atomic_int slots_used;
static struct doorbell *doorbell;

static enum turn go_round(int *calls) {
    enum turn all = TURN_IDLE;
    *calls = 0;
    for (struct lane_slot *slot = slots; slot < slots + slots_used; slot++) {
        if (!slot->lane)
            continue;
        pthread_mutex_lock(&slot->lock);
        struct served_lane *lane = slot->lane;
        enum turn turn = lane ? commands_take_turn(lane) : TURN_IDLE;
        if (turn & TURN_FAILED)
            slot->lane = NULL;
        all |= turn;
        *calls += lane && lane->page->lease & LEASE_BUSY;
        pthread_mutex_unlock(&slot->lock);
    }
    return all;
}

/* Yields once, or returns false if it is time to sleep. */
static bool spin(double last_work, int calls) {
    static double yields_from;
    double now = clock_seconds();
    if (now - last_work >= (calls ? SPIN_SECONDS_IN_CALL : SPIN_SECONDS) || now < yields_from ||
        calls >= MANY_CALLS || doorbell->cpus_are_short || (!calls && doorbell->is_dismissed))
        return false;
    sched_yield();
    if (clock_seconds() - now > LONG_YIELD_SECONDS)
        yields_from = now + NO_YIELD_SECONDS;
    return true;
}

static void *work(void *unused) {
    (void)unused;
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    bool entered = false;
    int calls = 0;
    for (double last_work = 0;;) {
        unsigned rings = doorbell->rings;
        if (!entered && slots_used > 0)
            entered = context_enter(&(struct obstacle){0});
        enum turn turn = entered ? go_round(&calls) : TURN_IDLE;
        double nap = turn & TURN_WAITS ? NAP_SECONDS : SLEEP_SECONDS;

        /* Before sleeping, look once more, for a caller that did not see the flag. */
        if (!(turn & TURN_WORKED) &&
            (spin(last_work, calls) || !atomic_exchange(&doorbell->asleep, true) ||
             !thread_sleep_on(&doorbell->rings, rings, nap)))
            continue;
        last_work = clock_seconds();
        if (doorbell->asleep)
            doorbell->asleep = false;
        if (doorbell->is_dismissed)
            doorbell->is_dismissed = false;
    }
    return NULL;
}

int issuer_start(void) {
    for (int slot = 0; slot < MOST_LANES; slot++)
        pthread_mutex_init(&slots[slot].lock, NULL);
    int file = shared_memory_create(sizeof *doorbell, (void **)&doorbell);
    return file >= 0 && thread_start(work, NULL, "issuer", NULL) ? file : -1;
}

void issuer_serve(int slot, struct served_lane *lane) {
    for (int used = slots_used; used <= slot;)
        atomic_compare_exchange_weak(&slots_used, &used, slot + 1);
    slots[slot].lane = lane;
}

void issuer_leave(int slot) {
    slots[slot].lane = NULL;
    pthread_mutex_lock(&slots[slot].lock);
    pthread_mutex_unlock(&slots[slot].lock);
}
