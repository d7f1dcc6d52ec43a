#include "queue.h"

#include <sched.h>
#include <time.h>

#include "src/base/trace.h"
#include "staging.h"

enum { POLLS_BEFORE_YIELD = 200, POLLS_BEFORE_SLEEP = 4000, SLEEP_NS = 20000 };

struct slot {
    _Alignas(64) struct copy copy;
    _Alignas(64) struct step step;
    int64_t position; /* in the stream's pinned ring */
};

/* A stream's steps pass these counts in turn. `placed` steps have pinned memory, `finished` ones
 * are over on the GPU, and `retired` ones on the host as well. */
struct queue {
    int64_t queued, placed, issued, finished, retired;
    int64_t awaited[STREAM_COUNT]; /* what the stream has already been told to wait for */
    int64_t head;
};

struct pipeline {
    const struct device *device;
    struct queue queues[STREAM_COUNT];
    CUresult error;
    int idle_polls;
};

/* Too large for a caller's stack, and only one call runs at a time. */
static struct slot slots[STREAM_COUNT][STREAM_STEPS];

static struct slot *slot_at(enum stream stream, int64_t index) {
    return &slots[stream][index % STREAM_STEPS];
}

static bool succeeded(struct pipeline *pipeline, CUresult result) {
    if (pipeline->error == CUDA_SUCCESS)
        pipeline->error = result;
    return pipeline->error == CUDA_SUCCESS;
}

static int64_t transfer_bytes(const struct slot *slot) {
    return slot->step.transfer.pitch * slot->step.transfer.columns;
}

static char *pinned_at(const struct pipeline *pipeline, const struct slot *slot) {
    return pipeline->device->pinned + (slot->step.stream == STREAM_DOWN ? PINNED_RING_BYTES : 0) +
           slot->position % PINNED_RING_BYTES;
}

/* Gives the next transfer its pinned memory, and starts filling that for an upload. */
static bool place(struct pipeline *pipeline, enum stream stream) {
    struct queue *queue = &pipeline->queues[stream];
    struct slot *slot = slot_at(stream, queue->placed);
    if (queue->placed == queue->queued)
        return false;
    if (stream != STREAM_RUN) {
        int64_t bytes = transfer_bytes(slot);
        slot->position = ring_position(queue->head, bytes, PINNED_RING_BYTES);
        int64_t span = slot->position + bytes - slot_at(stream, queue->retired)->position;
        if (span > PINNED_RING_BYTES ||
            slot->step.after[STREAM_DOWN] > pipeline->queues[STREAM_DOWN].retired)
            return false;
        queue->head = slot->position + bytes;
    }
    if (stream == STREAM_UP)
        staging_submit(&slot->copy, &slot->step, pinned_at(pipeline, slot));
    queue->placed++;
    return true;
}

static CUresult enqueue(const struct pipeline *pipeline, struct slot *slot, CUstream handle) {
    CUresult result;
    if (slot->step.stream == STREAM_RUN) {
        struct launch *launch = &slot->step.launch;
        void *args[] = {&launch->args};
        trace_begin(kernel_names[launch->kernel]);
        result = driver.cuLaunchKernel(pipeline->device->kernels[launch->kernel], launch->grid[0],
                                       launch->grid[1], 1, launch->threads, 1, 1,
                                       launch->shared_bytes, handle, args, NULL);
    } else if (slot->step.stream == STREAM_UP) {
        trace_begin("upload");
        result = driver.cuMemcpyHtoDAsync(slot->step.transfer.device, pinned_at(pipeline, slot),
                                          (size_t)transfer_bytes(slot), handle);
    } else {
        trace_begin("download");
        result = driver.cuMemcpyDtoHAsync(pinned_at(pipeline, slot), slot->step.transfer.device,
                                          (size_t)transfer_bytes(slot), handle);
    }
    trace_end();
    return result;
}

/* Hands the next step to its stream. An event can be waited for only once it is recorded. */
static bool issue(struct pipeline *pipeline, enum stream stream) {
    const struct device *device = pipeline->device;
    struct queue *queue = &pipeline->queues[stream];
    struct slot *slot = slot_at(stream, queue->issued);
    CUstream handle = device->streams[stream];
    if (queue->issued == queue->placed || (stream == STREAM_UP && !staging_is_done(&slot->copy)))
        return false;
    for (int other = 0; other < STREAM_COUNT; other++) {
        int64_t after = slot->step.after[other];
        if (after > pipeline->queues[other].issued)
            return false;
        if (after <= pipeline->queues[other].finished || after <= queue->awaited[other])
            continue;
        CUevent event = device->events[other][(after - 1) % STREAM_STEPS];
        if (!succeeded(pipeline, driver.cuStreamWaitEvent(handle, event, 0)))
            return false;
        queue->awaited[other] = after;
    }
    CUevent over = device->events[stream][queue->issued % STREAM_STEPS];
    if (!succeeded(pipeline, enqueue(pipeline, slot, handle)) ||
        !succeeded(pipeline, driver.cuEventRecord(over, handle)))
        return false;
    queue->issued++;
    return true;
}

/* Notices that the GPU is done with the oldest step, and starts merging a download. */
static bool finish(struct pipeline *pipeline, enum stream stream) {
    struct queue *queue = &pipeline->queues[stream];
    if (queue->finished == queue->issued)
        return false;
    CUresult result =
        driver.cuEventQuery(pipeline->device->events[stream][queue->finished % STREAM_STEPS]);
    if (result == CUDA_ERROR_NOT_READY || !succeeded(pipeline, result))
        return false;
    struct slot *slot = slot_at(stream, queue->finished++);
    if (stream == STREAM_DOWN)
        staging_submit(&slot->copy, &slot->step, pinned_at(pipeline, slot));
    return true;
}

static bool retire(struct pipeline *pipeline, enum stream stream) {
    struct queue *queue = &pipeline->queues[stream];
    if (queue->retired == queue->finished ||
        (stream == STREAM_DOWN && !staging_is_done(&slot_at(stream, queue->retired)->copy)))
        return false;
    queue->retired++;
    return true;
}

/* Long kernels leave nothing to do for a while, and then the core goes to whoever needs it. */
static void pass_time(struct pipeline *pipeline) {
    if (staging_help())
        pipeline->idle_polls = 0;
    else if (pipeline->idle_polls >= POLLS_BEFORE_SLEEP)
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
    else if (++pipeline->idle_polls > POLLS_BEFORE_YIELD)
        sched_yield();
}

static void advance(struct pipeline *pipeline) {
    static bool (*const moves[])(struct pipeline *, enum stream) = {place, issue, finish, retire};
    bool moved = false;
    for (int move = 0; move < 4; move++)
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            moved |= pipeline->error == CUDA_SUCCESS && moves[move](pipeline, stream);
    if (moved)
        pipeline->idle_polls = 0;
    else
        pass_time(pipeline);
}

static void take_step(void *context, const struct product *product, const struct step *step) {
    struct pipeline *pipeline = context;
    struct queue *queue = &pipeline->queues[step->stream];
    (void)product;
    while (pipeline->error == CUDA_SUCCESS && queue->queued - queue->retired == STREAM_STEPS)
        advance(pipeline);
    if (pipeline->error != CUDA_SUCCESS)
        return;
    slot_at(step->stream, queue->queued++)->step = *step;
    place(pipeline, step->stream);
}

/* After a failure, copies that have begun are completed: that keeps `merged` exact, and leaves
 * no thread in the caller's memory. */
static void settle(struct pipeline *pipeline) {
    struct queue *up = &pipeline->queues[STREAM_UP], *down = &pipeline->queues[STREAM_DOWN];
    for (int64_t i = up->issued; i < up->placed; i++)
        while (!staging_is_done(&slot_at(STREAM_UP, i)->copy))
            pass_time(pipeline);
    while (down->retired < down->finished)
        if (!retire(pipeline, STREAM_DOWN))
            pass_time(pipeline);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        driver.cuStreamSynchronize(pipeline->device->streams[stream]);
}

CUresult pipeline_run(const struct device *device, const struct product_batch *batch,
                      const struct gpu_capacity *capacity, const struct layout *layout, int threads,
                      int64_t *merged) {
    struct pipeline pipeline = {.device = device};
    struct queue *down = &pipeline.queues[STREAM_DOWN];
    staging_begin(threads);
    schedule_batch(batch, capacity, layout, device->memory, (struct sink){take_step, &pipeline});

    /* The last download follows every other step. */
    while (pipeline.error == CUDA_SUCCESS && down->retired < down->queued)
        advance(&pipeline);
    if (pipeline.error != CUDA_SUCCESS)
        settle(&pipeline);
    *merged = down->retired;
    return pipeline.error;
}
