#include <stddef.h>
#include <time.h>

#include "host_order.h"
#include "pace.h"
#include "queue_state.h"

enum {
    POLLS_BEFORE_YIELD = 200,
    POLLS_BEFORE_SLEEP = 4000,
    SLEEP_NS = 20000,
    POLLS_PER_WATCH = 256
};

/* The driver blocks the agent when a stream has a thousand launches, and transfers must not wait
 * behind many kernels in the ring of commands. */
enum { MOST_KERNELS_SENT = 192, MOST_BACKLOG_FOR_KERNELS = 32 };

/* Besides those that are waited for, enough reports to keep the slots and the ring turning. */
enum { STEPS_PER_REPORT = 32 };

/* A store that bypasses the caches spares its thread a read, but the link is an eighth slower on
 * memory than on a cache. So uploads bypass them only while they wait for the threads: if those are
 * few, and at a task's start. A large result would not stay in a cache anyway. */
enum { THREADS_TO_FILL_LINK = 8 };

static int64_t ring_offset(const struct queue *queue, const struct slot *slot) {
    return slot->position % queue->lane->ring_bytes;
}

static void start_copy(struct queue *queue, struct slot *slot) {
    char *ring = lane_ring(queue->lane->page, queue->lane->ring_bytes, slot->step.stream);
    struct transfer *transfer = &slot->step.transfer;
    if (slot->step.stream == STREAM_UP)
        transfer->from.bypasses_caches |= queue->staging.copiers.threads < THREADS_TO_FILL_LINK ||
                                          slot->position < tuning.starting_bytes;
    else
        transfer->to.c.bypasses_caches = slot->position >= tuning.cached_result_bytes;
    staging_submit(&queue->staging, &slot->copy, &slot->step, ring + ring_offset(queue, slot));
}

/* Gives the next transfer its pinned memory, and starts filling that for an upload. */
static bool place(struct queue *queue, enum stream stream) {
    struct counts *counts = &queue->streams[stream];
    struct slot *slot = slot_at(queue, stream, counts->placed);
    if (counts->placed == counts->queued ||
        (stream == STREAM_UP && !staging_has_room(&queue->staging)))
        return false;
    if (!runs_kernels(stream)) {
        int64_t bytes = slot->step.transfer.pitch * slot->step.transfer.columns;
        slot->position = ring_position(counts->head, bytes, queue->lane->ring_bytes);
        int64_t span = slot->position + bytes - slot_at(queue, stream, counts->retired)->position;
        counts->is_full = span > queue->lane->ring_bytes;
        if (counts->is_full ||
            slot->step.after[STREAM_DOWN] > queue->streams[STREAM_DOWN].retired ||
            (stream == STREAM_UP && !host_order_allows(queue, slot)))
            return false;
        counts->head = slot->position + bytes;
    }
    if (stream == STREAM_UP)
        start_copy(queue, slot);
    counts->placed++;
    return true;
}

static struct command *new_command(const struct queue *queue, enum stream stream) {
    struct command *command = lane_command(queue->lane);
    memset(command, 0, offsetof(struct command, transfer));
    command->stream = stream;
    return command;
}

static int64_t mark_index(int64_t mark) {
    return mark & (tuning.stream_marks - 1);
}

static void conclude(struct queue *queue, struct command *command, bool marks, bool reports) {
    enum stream stream = command->stream;
    struct counts *counts = &queue->streams[stream];
    if (marks || reports) {
        queue->marked[stream][mark_index(counts->marks)] = counts->sent;
        command->mark = (uint16_t)(mark_index(counts->marks++) + 1);
    }
    if (reports) {
        counts->reported = counts->sent;
        command->report = (uint32_t)counts->sent;
    }
    lane_send(queue->lane);
}

/* The first mark that is left after a stream's first `count` steps, made now if there is none. */
static uint16_t mark_after(struct queue *queue, enum stream stream, int64_t count) {
    const int64_t *marked = queue->marked[stream], *marks = &queue->streams[stream].marks;
    if (*marks == 0 || marked[mark_index(*marks - 1)] < count)
        conclude(queue, new_command(queue, stream), true, false);
    int64_t mark = *marks - 1;
    while (mark > max64(0, *marks - tuning.stream_marks) && marked[mark_index(mark - 1)] >= count)
        mark--;
    return (uint16_t)(mark_index(mark) + 1);
}

static bool has_room(const struct queue *queue, enum stream stream) {
    const struct counts *counts = &queue->streams[stream];
    if (!runs_kernels(stream))
        return lane_backlog(queue->lane) <= RING_COMMANDS - STREAM_COUNT;
    return counts->sent - counts->finished < MOST_KERNELS_SENT &&
           lane_backlog(queue->lane) < MOST_BACKLOG_FOR_KERNELS;
}

/* A step can be waited for only once it is sent. */
static bool is_ready(struct queue *queue, enum stream stream, const struct slot *slot) {
    const struct counts *streams = queue->streams;
    if (stream == STREAM_UP && !staging_is_done(&slot->copy))
        return false;
    if (stream == STREAM_UP && slot->copy.findings) {
        if (streams[STREAM_DOWN].retired >= slot->before)
            queue->state = QUEUE_STOPPED;
        return false;
    }
    for (int other = 0; other < STREAM_COUNT; other++)
        if (slot->step.after[other] > streams[other].sent)
            return false;
    return stream != STREAM_DOWN || slot->before <= streams[STREAM_UP].sent;
}

/* Hands the next step to the agent. */
static bool issue(struct queue *queue, enum stream stream) {
    struct counts *counts = &queue->streams[stream];
    struct slot *slot = slot_at(queue, stream, counts->sent);
    if (counts->sent == counts->placed || !is_ready(queue, stream, slot) ||
        !has_room(queue, stream))
        return false;
    uint16_t await[STREAM_COUNT] = {0};
    for (enum stream other = 0; other < STREAM_COUNT; other++) {
        int64_t after = slot->step.after[other];
        if (other != stream && after > queue->streams[other].finished &&
            after > counts->awaited[other]) {
            await[other] = mark_after(queue, other, after);
            counts->awaited[other] = after;
        }
    }

    struct command *command = new_command(queue, stream);
    const struct transfer *transfer = &slot->step.transfer;
    memcpy(command->await, await, sizeof await);
    command->has_step = true;
    if (runs_kernels(stream))
        memcpy(&command->launch, &slot->step.launch,
               offsetof(struct launch, args) +
                   (size_t)kernel_table[slot->step.launch.kernel].args_bytes);
    else
        command->transfer =
            (struct ring_transfer){transfer->device, transfer->device_pitch, transfer->pitch,
                                   transfer->columns, ring_offset(queue, slot)};
    counts->sent++;
    conclude(queue, command, slot->is_awaited,
             stream == STREAM_DOWN || counts->is_full || counts->sent == counts->report_due ||
                 counts->sent - counts->reported >= STEPS_PER_REPORT);
    return true;
}

/* Asks for a report that has come to be needed after its step was sent. */
static bool ask_for_report(struct queue *queue, enum stream stream) {
    const struct counts *counts = &queue->streams[stream];
    int64_t due = counts->is_full ? counts->finished + 1 : counts->report_due;
    if (due <= counts->reported || due > counts->sent || lane_backlog(queue->lane) == RING_COMMANDS)
        return false;
    conclude(queue, new_command(queue, stream), false, true);
    return true;
}

static bool start_merge(struct queue *queue) {
    struct counts *down = &queue->streams[STREAM_DOWN];
    struct slot *slot = slot_at(queue, STREAM_DOWN, down->finished);
    if (!staging_has_room(&queue->staging) || !host_order_allows(queue, slot))
        return false;
    down->finished++;
    queue->merges_due = down->finished + slot->step.transfer.to.rest_of_column;
    start_copy(queue, slot);
    return true;
}

/* Notices what the GPU is done with, and starts merging a download. */
static bool finish(struct queue *queue, enum stream stream) {
    struct counts *counts = &queue->streams[stream];
    if (counts->finished == counts->reported)
        return false;
    uint32_t news = queue->lane->page->finished[stream] - (uint32_t)counts->finished;
    if (news == 0 || news > counts->sent - counts->finished)
        return false;
    if (stream == STREAM_DOWN)
        return news > slot_at(queue, stream, counts->finished)->step.transfer.to.rest_of_column &&
               start_merge(queue);
    counts->finished += news;
    return true;
}

static bool retire(struct queue *queue, enum stream stream) {
    struct counts *counts = &queue->streams[stream];
    const struct copy *copy = &slot_at(queue, stream, counts->retired)->copy;
    if (counts->retired == counts->finished || (stream == STREAM_DOWN && !staging_is_done(copy)))
        return false;
    if (stream == STREAM_DOWN)
        queue->findings |= copy->findings;
    counts->retired = stream == STREAM_DOWN ? counts->retired + 1 : counts->finished;
    return true;
}

static enum agent_state watch_agent(struct queue *queue) {
    if (queue->idle_polls == POLLS_PER_WATCH)
        queue->timeout = timeout_of(connection_patience());
    if (queue->lane->page->failed)
        return AGENT_ENDED;
    return queue->idle_polls % POLLS_PER_WATCH
               ? AGENT_ALIVE
               : connection_watch(&queue->lane->connection, &queue->timeout);
}

/* Long kernels leave nothing to do for a while, and then the core goes to whoever needs it. */
static void pass_time(struct queue *queue) {
    if (staging_help(&queue->staging)) {
        queue->idle_polls = 0;
        return;
    }
    if (++queue->idle_polls > POLLS_BEFORE_SLEEP)
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
    else if (queue->idle_polls > POLLS_BEFORE_YIELD)
        sched_yield();
    enum agent_state state = queue->state == QUEUE_FAILED ? AGENT_ALIVE : watch_agent(queue);
    if (state != AGENT_ALIVE) {
        lane_fail(queue->lane, state);
        queue->state = QUEUE_FAILED;
    }
}

static void advance(struct queue *queue) {
    static bool (*const moves[])(struct queue *, enum stream) = {place, issue, ask_for_report,
                                                                 finish, retire};
    bool moved = false;
    for (size_t move = 0; move < sizeof moves / sizeof *moves; move++)
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            moved |= queue->state == QUEUE_RUNS && moves[move](queue, stream);
    if (moved)
        queue->idle_polls = 0;
    else
        pass_time(queue);
}

void queue_begin(struct queue *queue, struct lane *lane, struct copiers copiers) {
    memset(queue, 0, offsetof(struct queue, staging));
    queue->lane = lane;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        lane->page->finished[stream] = 0;
    staging_begin(&queue->staging, copiers);
}

void queue_restart(struct queue *queue) {
    queue_begin(queue, queue->lane, queue->staging.copiers);
}

void queue_wake(const struct queue *queue) {
    if (queue->lane->doorbell->cpus_are_short != pace_is_on())
        queue->lane->doorbell->cpus_are_short = pace_is_on();
    lane_wake_agent(queue->lane);
    staging_call_threads(&queue->staging);
}

struct workspace queue_workspace(const struct queue *queue) {
    struct workspace workspace = queue->lane->workspace;
    workspace.ring_bytes = queue->lane->ring_bytes;
    return workspace;
}

void queue_submit(struct queue *queue, const struct step *step) {
    struct counts *counts = &queue->streams[step->stream];
    counts->submitted++;
    while (queue->state == QUEUE_RUNS && counts->queued - counts->retired == tuning.stream_steps)
        advance(queue);
    if (queue->state != QUEUE_RUNS)
        return;
    for (enum stream other = 0; other < STREAM_COUNT; other++)
        if (other != step->stream && step->after[other] > queue->streams[other].sent)
            slot_at(queue, other, step->after[other] - 1)->is_awaited = true;
    struct slot *slot = slot_at(queue, step->stream, counts->queued);
    slot->step = *step;
    if (!runs_kernels(step->stream))
        host_order_add(queue, slot);
    counts->queued++;
    slot->is_awaited = false;
    slot->before = step->stream == STREAM_UP ? queue->streams[STREAM_DOWN].queued
                   : step->stream == STREAM_DOWN && !step->transfer.to.is_private ? queue->scanned
                                                                                  : 0;
    if (step->stream == STREAM_UP && step->transfer.from.finite_only)
        queue->scanned = counts->queued;
    place(queue, step->stream);
}

void queue_will_write(struct queue *queue, const void *data, int64_t bytes) {
    prefault_begin(&queue->staging.prefault, data, bytes);
}

int64_t queue_submitted(const struct queue *queue, enum stream stream) {
    return queue->streams[stream].submitted;
}

bool queue_wait(struct queue *queue, enum stream stream, int64_t count) {
    struct counts *counts = &queue->streams[stream];
    counts->report_due = count;
    while (queue->state == QUEUE_RUNS && counts->retired < count)
        advance(queue);
    return queue->state == QUEUE_RUNS;
}

void queue_flush(struct queue *queue) {
    for (struct counts *counts = queue->streams; counts < queue->streams + STREAM_COUNT; counts++)
        while (queue->state == QUEUE_RUNS && counts->sent < counts->queued)
            advance(queue);
}

void queue_stop(struct queue *queue) {
    if (queue->state == QUEUE_RUNS)
        queue->state = QUEUE_STOPPED;
}

/* Merges that have begun, and the rest of their columns, are completed. So the count of downloads
 * is exact.
 */
static void settle_copies(struct queue *queue) {
    const struct counts *down = &queue->streams[STREAM_DOWN];
    queue->streams[STREAM_UP].queued = queue->streams[STREAM_UP].placed; /* no merge awaits these */
    while (down->retired < queue->merges_due)
        if (!(down->finished < queue->merges_due && start_merge(queue)) &&
            !retire(queue, STREAM_DOWN))
            pass_time(queue);
    staging_abandon(&queue->staging);
}

static void wait_for_all(struct queue *queue) {
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        queue->streams[stream].report_due = queue->streams[stream].queued;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        queue_wait(queue, stream, queue->streams[stream].queued);
}

struct progress queue_drain(struct queue *queue) {
    wait_for_all(queue);
    bool stopped = queue->state == QUEUE_STOPPED;
    if (queue->state != QUEUE_RUNS || queue->staging.prefault.end)
        settle_copies(queue);

    /* The lane is healthy, and the next task must find it idle. */
    if (stopped && queue->state != QUEUE_FAILED) {
        for (struct counts *counts = queue->streams; counts < queue->streams + STREAM_COUNT;
             counts++)
            counts->queued = counts->placed = counts->sent;
        queue->state = QUEUE_RUNS;
        wait_for_all(queue);
    }
    return (struct progress){stopped || queue->state == QUEUE_FAILED, stopped,
                             queue->streams[STREAM_DOWN].retired, queue->findings};
}
