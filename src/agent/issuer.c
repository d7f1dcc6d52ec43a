#include "issuer.h"

#include <pthread.h>
#include <sched.h>

#include "commands.h"
#include "context.h"
#include "src/base/thread.h"
#include "src/gpu/shared_memory.h"

/* Waking takes some 50 us, which only a short call would notice. */
#define SPIN_SECONDS 200e-6
#define SPIN_SECONDS_IN_CALL 2e-3

static struct seat {
    pthread_mutex_t lock;
    _Atomic(struct served_lane *) lane;
} seats[MOST_LANES];

static atomic_int seats_used;
static struct doorbell *doorbell;

/* Returns whether there was a command. */
static bool go_round(void) {
    bool worked = false;
    int calls = 0;
    for (struct seat *seat = seats; seat < seats + seats_used; seat++) {
        if (!seat->lane)
            continue;
        pthread_mutex_lock(&seat->lock);
        struct served_lane *lane = seat->lane;
        int issued = lane ? commands_issue(lane) : 0;
        if (issued < 0)
            seat->lane = NULL;
        worked |= issued > 0;
        calls += lane && lane->page->lease & LEASE_BUSY;
        pthread_mutex_unlock(&seat->lock);
    }
    if (doorbell->calls != calls)
        doorbell->calls = calls;
    return worked;
}

static void *work(void *unused) {
    (void)unused;
    bool entered = false;
    for (double last = 0;;) {
        unsigned rings = doorbell->rings;
        if (!entered && seats_used > 0)
            entered = context_enter(&(struct obstacle){0});
        if (entered && go_round()) {
            last = clock_seconds();
        } else if (entered && clock_seconds() - last <
                                  (doorbell->calls ? SPIN_SECONDS_IN_CALL : SPIN_SECONDS)) {
            sched_yield();
        } else if (!doorbell->asleep) {
            doorbell->asleep = true; /* and look once more, for a caller that did not see it */
            continue;
        } else {
            /* The limit matters only if a caller has scribbled on the doorbell. */
            if (thread_sleep_on(&doorbell->rings, rings, 1))
                last = clock_seconds();
        }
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
