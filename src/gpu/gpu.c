#include "gpu.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backoff.h"
#include "identity.h"
#include "queue_state.h"
#include "src/base/settings.h"
#include "src/base/thread.h"

enum { SHARE_WAIT_MICROSECONDS = 200 };

struct channel {
    atomic_bool is_taken;
    _Atomic int64_t share; /* of GPUBLAS_MEMORY: at least what the lane holds */
    double entered;
    struct lane lane;
    struct queue queue;
};

static _Atomic(struct channel *) channels[MOST_LANES];

static void after_fork_in_child(void) {
    for (int i = 0; i < MOST_LANES && channels[i]; i++) {
        struct channel *channel = channels[i];
        lane_forget(&channel->lane);
        staging_forget(&channel->queue.staging);
        channel->share = 0;
        channel->is_taken = false;
    }
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static bool take(struct channel *channel) {
    return !channel->is_taken && !atomic_exchange(&channel->is_taken, true);
}

/* Only the slots that a task uses become resident. */
static void add_channel(int index) {
    static pthread_once_t watching = PTHREAD_ONCE_INIT;
    sigset_t mask = thread_block_signals();
    pthread_once(&watching, watch_for_forks);
    struct channel *none = NULL,
                   *channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(channel, sizeof *channel, MADV_NOHUGEPAGE);
    if (channel != MAP_FAILED && !atomic_compare_exchange_strong(&channels[index], &none, channel))
        munmap(channel, sizeof *channel);
    thread_restore_signals(&mask);
}

static struct channel *take_any(void) {
    for (int i = 0; i < tuning.most_lanes; i++) {
        if (!channels[i])
            add_channel(i);
        if (!channels[i] || take(channels[i]))
            return channels[i];
    }
    return NULL;
}

static enum reason reopen(struct channel *channel) {
    struct status *status = &channel->lane.greeting.status;
    lane_close(&channel->lane);
    if (backoff_holds(status))
        return status->reason;
    if (lane_open(&channel->lane) != REASON_NONE)
        backoff_record(&channel->lane.greeting, channel->entered);
    return status->reason;
}

enum reason gpu_enter(struct channel **entered) {
    struct channel *channel = *entered = take_any();
    if (!channel)
        return REASON_LANES;
    channel->entered = clock_seconds();
    return connection_is_up(&channel->lane.connection) && channel->lane.gpus == identity_of_gpus()
               ? REASON_NONE
               : reopen(channel);
}

const struct greeting *gpu_greeting(const struct channel *channel) {
    return &channel->lane.greeting;
}

void gpu_wake_agent(const struct channel *channel) {
    if (channel->lane.doorbell)
        lane_wake_agent(&channel->lane);
}

static void give_memory_back(struct channel *channel) {
    struct lane *lane = &channel->lane;
    struct request nothing = {lane->ring_bytes};
    if ((lane->memory_bytes || lane_copy_bytes(lane)) &&
        (!connection_is_up(&lane->connection) ||
         lane_lease(lane, &nothing, &(int64_t){0}) != REASON_NONE))
        lane_close(lane);
    lane_rest(lane);
    channel->share = 0;
}

/* Two channels that claim too much at once both see it, and both step back. */
static bool claim_share(struct channel *channel, int64_t bytes) {
    channel->share = max64(bytes, channel->share);
    int64_t total = 0;
    for (int i = 0; i < MOST_LANES && channels[i]; i++)
        total += channels[i]->share;
    return total <= settings()->memory;
}

/* Up to the limit, a lane keeps the copies that it has. */
static int64_t share_for(const struct lane *lane, const struct request *request) {
    int64_t asked = 0, held = lane_copy_bytes(lane);
    for (int i = 0; i < MOST_KEPT_INPUTS; i++)
        if (request->copies[i].id && !lane_knows_copy(lane, request->copies[i].id))
            asked += request->copies[i].bytes;
    return min64(request->bytes + asked + held, request->limit);
}

/* GPUBLAS_MEMORY is for all of a process's lanes together. A call waits for its share, because a
 * smaller plan would give other bits. */
static void wait_for_share(struct channel *channel, const struct request *request) {
    for (bool first = true; !claim_share(channel, share_for(&channel->lane, request));
         first = false) {
        sigset_t mask = thread_block_signals();
        for (int i = 0; i < MOST_LANES && channels[i]; i++) {
            if (channels[i] != channel && channels[i]->share && take(channels[i])) {
                give_memory_back(channels[i]);
                channels[i]->is_taken = false;
            }
        }
        thread_restore_signals(&mask);
        if (!first) {
            give_memory_back(channel);
            usleep(SHARE_WAIT_MICROSECONDS);
        }
    }
}

enum reason gpu_reserve(struct channel *channel, int64_t bytes,
                        const struct copy_request copies[MOST_KEPT_INPUTS], struct copiers copiers,
                        int64_t *budget, struct queue **queue) {
    struct lane *lane = &channel->lane;

    /* Rings take time to fill and pin, and a few threads need no more than they can keep turning.
     */
    struct request request = {
        clamp64(power_of_two_below(copiers.threads * tuning.ring_bytes_per_thread),
                tuning.least_ring_bytes, MOST_RING_BYTES),
        bytes, settings()->memory};
    memcpy(request.copies, copies, sizeof request.copies);
    if (request.limit)
        wait_for_share(channel, &request);
    request.share = channel->share;
    enum reason reason =
        lane->connection.is_open ? lane_lease(lane, &request, budget) : REASON_FAILED;

    /* The agent ends idle lanes that are in the way, and may have done so just now. */
    if (reason == REASON_FAILED && !connection_is_up(&lane->connection) &&
        (reason = reopen(channel)) == REASON_NONE)
        reason = lane_lease(lane, &request, budget);
    if (reason == REASON_NONE)
        queue_begin(*queue = &channel->queue, lane, copiers);
    return reason;
}

struct lane_copy gpu_use_copy(const struct channel *channel, uint64_t id) {
    return lane_use_copy(&channel->lane, id);
}

void gpu_leave(struct channel *channel) {
    const struct status *status = &channel->lane.greeting.status;
    lane_rest(&channel->lane);
    if (status->reason != REASON_NONE && channel->lane.connection.is_open) {
        backoff_record(&channel->lane.greeting, channel->entered);
        lane_close(&channel->lane);
    }
    channel->is_taken = false;
}

/* The channel is held so that its doorbell stays mapped. */
static void dismiss_agent(struct channel *channel) {
    sigset_t mask = thread_block_signals();
    if (take(channel)) {
        if (channel->lane.doorbell)
            channel->lane.doorbell->is_dismissed = true;
        channel->is_taken = false;
    }
    thread_restore_signals(&mask);
}

void gpu_dismiss_spinners(void) {
    for (int i = 0; i < MOST_LANES && channels[i]; i++)
        if (channels[i]->is_taken)
            return;
    if (copy_threads_awake() && channels[0])
        dismiss_agent(channels[0]);
    copy_threads_dismiss();
}

void gpu_abandon(struct channel *channel) {
    staging_abandon(&channel->queue.staging);
    lane_close(&channel->lane);
    channel->is_taken = false;
}
