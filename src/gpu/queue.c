#include "queue.h"

#include <sched.h>
#include <time.h>

#include "gpu.h"
#include "src/base/trace.h"
#include "staging.h"

enum { POLLS_BEFORE_YIELD = 200, POLLS_BEFORE_SLEEP = 4000, SLEEP_NS = 20000 };

struct slot {
    _Alignas(64) struct copy copy;
    _Alignas(64) struct step step;
    int64_t position; /* in the stream's pinned ring */
    int64_t before;   /* for an upload, the downloads before it; for a download, `scanned` */
};

/* A stream's steps pass these counts in turn. `placed` steps have pinned memory, `finished` ones
 * are over on the GPU, and `retired` ones on the host as well. */
struct counts {
    int64_t submitted, queued, placed, issued, finished, retired;
    int64_t awaited[STREAM_COUNT]; /* what the stream has already been told to wait for */
    int64_t head;
};

struct queue {
    const struct device *device;
    struct counts streams[STREAM_COUNT];
    CUresult error;
    unsigned findings;
    int64_t scanned; /* uploads up to the last finite_only one */
    bool not_finite;
    int idle_polls;
};

/* Too large for a caller's stack, and only one call runs at a time. */
static struct slot slots[STREAM_COUNT][STREAM_STEPS];

static struct slot *slot_at(enum stream stream, int64_t index) {
    return &slots[stream][index % STREAM_STEPS];
}

static bool succeeded(struct queue *queue, CUresult result) {
    if (queue->error == CUDA_SUCCESS)
        queue->error = result;
    return queue->error == CUDA_SUCCESS;
}

static int64_t transfer_bytes(const struct slot *slot) {
    return slot->step.transfer.pitch * slot->step.transfer.columns;
}

static char *pinned_at(const struct queue *queue, const struct slot *slot) {
    return queue->device->pinned + (slot->step.stream == STREAM_DOWN ? PINNED_RING_BYTES : 0) +
           slot->position % PINNED_RING_BYTES;
}

/* Gives the next transfer its pinned memory, and starts filling that for an upload. */
static bool place(struct queue *queue, enum stream stream) {
    struct counts *counts = &queue->streams[stream];
    struct slot *slot = slot_at(stream, counts->placed);
    if (counts->placed == counts->queued)
        return false;
    if (!runs_kernels(stream)) {
        int64_t bytes = transfer_bytes(slot);
        slot->position = ring_position(counts->head, bytes, PINNED_RING_BYTES);
        int64_t span = slot->position + bytes - slot_at(stream, counts->retired)->position;
        if (span > PINNED_RING_BYTES ||
            slot->step.after[STREAM_DOWN] > queue->streams[STREAM_DOWN].retired)
            return false;
        counts->head = slot->position + bytes;
    }
    if (stream == STREAM_UP)
        staging_submit(&slot->copy, &slot->step, pinned_at(queue, slot));
    counts->placed++;
    return true;
}

static CUresult enqueue(const struct queue *queue, struct slot *slot, CUstream handle) {
    const struct transfer *transfer = &slot->step.transfer;
    if (runs_kernels(slot->step.stream))
        return device_launch(queue->device, &slot->step.launch, handle);
    return device_copy(slot->step.stream == STREAM_UP, transfer, pinned_at(queue, slot), handle);
}

/* Hands the next step to its stream. An event can be waited for only once it is recorded. */
static bool issue(struct queue *queue, enum stream stream) {
    const struct device *device = queue->device;
    struct counts *counts = &queue->streams[stream];
    struct slot *slot = slot_at(stream, counts->issued);
    CUstream handle = device->streams[stream];
    if (counts->issued == counts->placed || (stream == STREAM_UP && !staging_is_done(&slot->copy)))
        return false;
    if (stream == STREAM_DOWN && slot->before > queue->streams[STREAM_UP].issued)
        return false;
    if (stream == STREAM_UP && slot->copy.findings) {
        queue->not_finite = queue->streams[STREAM_DOWN].retired == slot->before;
        queue->error = queue->not_finite ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
        return false;
    }
    for (int other = 0; other < STREAM_COUNT; other++) {
        int64_t after = slot->step.after[other];
        if (after > queue->streams[other].issued)
            return false;
        if (after <= queue->streams[other].finished || after <= counts->awaited[other])
            continue;
        CUevent event = device->events[other][(after - 1) % STREAM_STEPS];
        if (!succeeded(queue, driver.cuStreamWaitEvent(handle, event, 0)))
            return false;
        counts->awaited[other] = after;
    }
    CUevent over = device->events[stream][counts->issued % STREAM_STEPS];
    if (!succeeded(queue, enqueue(queue, slot, handle)) ||
        !succeeded(queue, driver.cuEventRecord(over, handle)))
        return false;
    counts->issued++;
    return true;
}

/* Notices that the GPU is done with the oldest step, and starts merging a download. */
static bool finish(struct queue *queue, enum stream stream) {
    struct counts *counts = &queue->streams[stream];
    if (counts->finished == counts->issued)
        return false;
    CUresult result =
        driver.cuEventQuery(queue->device->events[stream][counts->finished % STREAM_STEPS]);
    if (result == CUDA_ERROR_NOT_READY || !succeeded(queue, result))
        return false;
    struct slot *slot = slot_at(stream, counts->finished++);
    if (stream == STREAM_DOWN)
        staging_submit(&slot->copy, &slot->step, pinned_at(queue, slot));
    return true;
}

static bool retire(struct queue *queue, enum stream stream) {
    struct counts *counts = &queue->streams[stream];
    if (counts->retired == counts->finished ||
        (stream == STREAM_DOWN && !staging_is_done(&slot_at(stream, counts->retired)->copy)))
        return false;
    if (stream == STREAM_DOWN)
        queue->findings |= slot_at(stream, counts->retired)->copy.findings;
    counts->retired++;
    return true;
}

/* Long kernels leave nothing to do for a while, and then the core goes to whoever needs it. */
static void pass_time(struct queue *queue) {
    if (staging_help())
        queue->idle_polls = 0;
    else if (queue->idle_polls >= POLLS_BEFORE_SLEEP)
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
    else if (++queue->idle_polls > POLLS_BEFORE_YIELD)
        sched_yield();
}

static void advance(struct queue *queue) {
    static bool (*const moves[])(struct queue *, enum stream) = {place, issue, finish, retire};
    bool moved = false;
    for (int move = 0; move < 4; move++)
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            moved |= queue->error == CUDA_SUCCESS && moves[move](queue, stream);
    if (moved)
        queue->idle_polls = 0;
    else
        pass_time(queue);
}

void queue_submit(struct queue *queue, const struct step *step) {
    struct counts *counts = &queue->streams[step->stream];
    counts->submitted++;
    while (queue->error == CUDA_SUCCESS && counts->queued - counts->retired == STREAM_STEPS)
        advance(queue);
    if (queue->error != CUDA_SUCCESS)
        return;
    struct slot *slot = slot_at(step->stream, counts->queued++);
    slot->step = *step;
    slot->before = step->stream == STREAM_UP ? queue->streams[STREAM_DOWN].queued : queue->scanned;
    if (step->stream == STREAM_UP && step->transfer.from.finite_only)
        queue->scanned = counts->queued;
    place(queue, step->stream);
}

/* After a failure, copies that have begun are completed: that keeps `merged` exact, and leaves
 * no thread in the caller's memory. */
static void settle(struct queue *queue) {
    struct counts *up = &queue->streams[STREAM_UP], *down = &queue->streams[STREAM_DOWN];
    for (int64_t i = up->issued; i < up->placed; i++)
        while (!staging_is_done(&slot_at(STREAM_UP, i)->copy))
            pass_time(queue);
    while (down->retired < down->finished)
        if (!retire(queue, STREAM_DOWN))
            pass_time(queue);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        driver.cuStreamSynchronize(queue->device->streams[stream]);
}

struct workspace queue_workspace(const struct queue *queue) {
    device_address counters = queue->device->memory, bytes = STREAM_COUNTERS * sizeof(uint32_t);
    return (struct workspace){counters + COUNTER_BYTES,
                              {[STREAM_RUN] = counters, [STREAM_URGENT] = counters + bytes}};
}

int64_t queue_submitted(const struct queue *queue, enum stream stream) {
    return queue->streams[stream].submitted;
}

bool queue_wait(struct queue *queue, enum stream stream, int64_t count) {
    while (queue->error == CUDA_SUCCESS && queue->streams[stream].retired < count)
        advance(queue);
    return queue->error == CUDA_SUCCESS;
}

struct progress queue_drain(struct queue *queue) {
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        queue_wait(queue, stream, queue_submitted(queue, stream));
    if (queue->error != CUDA_SUCCESS)
        settle(queue);
    return (struct progress){queue->error != CUDA_SUCCESS, queue->not_finite,
                             queue->streams[STREAM_DOWN].retired, queue->findings};
}

struct queue *queue_open(const struct device *device, int threads) {
    static struct queue only;
    only = (struct queue){.device = device};
    staging_begin(threads);
    return &only;
}

CUresult queue_error(const struct queue *queue) {
    return queue->not_finite ? CUDA_SUCCESS : queue->error;
}
