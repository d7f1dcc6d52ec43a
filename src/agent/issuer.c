#include "issuer.h"

#include <pthread.h>
#include <sched.h>

#include "commands.h"
#include "context.h"
#include "src/base/thread.h"
#include "src/gpu/shared_memory.h"

/* Waking takes some 50 us, which only a short call would notice. So long kernels are napped
 * through. */
#define SPIN_SECONDS 200e-6
#define SPIN_SECONDS_IN_CALL 2e-3
#define NAP_SECONDS 20e-6
#define SLEEP_SECONDS 1.0 /* matters only if a caller has scribbled on the doorbell */

static struct seat {
    pthread_mutex_t lock;
    _Atomic(struct served_lane *) lane;
} seats[MOST_LANES];

static atomic_int seats_used;
static struct doorbell *doorbell;

static enum turn go_round(bool *in_call) {
    enum turn all = TURN_IDLE;
    *in_call = false;
    for (struct seat *seat = seats; seat < seats + seats_used; seat++) {
        if (!seat->lane)
            continue;
        pthread_mutex_lock(&seat->lock);
        struct served_lane *lane = seat->lane;
        enum turn turn = lane ? commands_take_turn(lane) : TURN_IDLE;
        if (turn & TURN_FAILED)
            seat->lane = NULL;
        all |= turn;
        *in_call |= lane && lane->page->lease & LEASE_BUSY;
        pthread_mutex_unlock(&seat->lock);
    }
    return all;
}

static void *work(void *unused) {
    (void)unused;
    bool entered = false, in_call = false;
    for (double last = 0;;) {
        unsigned rings = doorbell->rings;
        if (!entered && seats_used > 0)
            entered = context_enter(&(struct obstacle){0});
        enum turn turn = entered ? go_round(&in_call) : TURN_IDLE;
        bool spins = clock_seconds() - last < (in_call ? SPIN_SECONDS_IN_CALL : SPIN_SECONDS);
        if (!(turn & TURN_WORKED) && spins) {
            sched_yield();
            continue;
        }

        /* Before sleeping, look once more, for a caller that did not see the flag. */
        if (!(turn & TURN_WORKED) &&
            (!atomic_exchange(&doorbell->asleep, true) ||
             !thread_sleep_on(&doorbell->rings, rings,
                              turn & TURN_WAITS ? NAP_SECONDS : SLEEP_SECONDS)))
            continue;
        last = clock_seconds();
        if (doorbell->asleep)
            doorbell->asleep = false;
    }
    return NULL;
}

int issuer_start(void) {
    for (int seat = 0; seat < MOST_LANES; seat++)
        pthread_mutex_init(&seats[seat].lock, NULL);
    int file = shared_memory_create(sizeof *doorbell, (void **)&doorbell);
    return file >= 0 && thread_start(work, NULL, "issuer", NULL) ? file : -1;
}

void issuer_serve(int seat, struct served_lane *lane) {
    for (int used = seats_used; used <= seat;)
        atomic_compare_exchange_weak(&seats_used, &used, seat + 1);
    seats[seat].lane = lane;
}

void issuer_leave(int seat) {
    seats[seat].lane = NULL;
    pthread_mutex_lock(&seats[seat].lock);
    pthread_mutex_unlock(&seats[seat].lock);
}
