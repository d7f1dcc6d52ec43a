#include "pipeline.h"

#include <sched.h>
#include <time.h>

#include "src/base/trace.h"
#include "staging.h"

enum { POLLS_BEFORE_YIELD = 200, POLLS_BEFORE_SLEEP = 4000, SLEEP_NS = 20000 };

struct slot {
    _Alignas(64) struct copy copy;
    _Alignas(64) struct step step;
    int64_t position; /* in the lane's pinned ring */
};

/* A lane's steps pass these counts in turn. `placed` steps have pinned memory, `finished` ones
 * are over on the GPU, and `retired` ones on the host as well. */
struct queue {
    int64_t queued, placed, issued, finished, retired;
    int64_t awaited[LANE_COUNT]; /* what the stream has already been told to wait for */
    int64_t head;
};

struct pipeline {
    const struct device *device;
    struct queue queues[LANE_COUNT];
    CUresult error;
    int idle_polls;
};

/* Too large for a caller's stack, and only one call runs at a time. */
static struct slot slots[LANE_COUNT][LANE_STEPS];

static struct slot *slot_at(enum lane lane, int64_t index) {
    return &slots[lane][index % LANE_STEPS];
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
    return pipeline->device->pinned + (slot->step.lane == LANE_DOWN ? PINNED_RING_BYTES : 0) +
           slot->position % PINNED_RING_BYTES;
}

/* Gives the next transfer its pinned memory, and starts filling that for an upload. */
static bool place(struct pipeline *pipeline, enum lane lane) {
    struct queue *queue = &pipeline->queues[lane];
    struct slot *slot = slot_at(lane, queue->placed);
    if (queue->placed == queue->queued)
        return false;
    if (lane != LANE_RUN) {
        int64_t bytes = transfer_bytes(slot);
        slot->position = ring_position(queue->head, bytes, PINNED_RING_BYTES);
        int64_t span = slot->position + bytes - slot_at(lane, queue->retired)->position;
        if (span > PINNED_RING_BYTES ||
            slot->step.after[LANE_DOWN] > pipeline->queues[LANE_DOWN].retired)
            return false;
        queue->head = slot->position + bytes;
    }
    if (lane == LANE_UP)
        staging_submit(&slot->copy, &slot->step, pinned_at(pipeline, slot));
    queue->placed++;
    return true;
}

static CUresult enqueue(const struct pipeline *pipeline, struct slot *slot, CUstream stream) {
    CUresult result;
    if (slot->step.lane == LANE_RUN) {
        struct launch *launch = &slot->step.launch;
        void *args[] = {&launch->args};
        trace_begin(kernel_names[launch->kernel]);
        result = driver.cuLaunchKernel(pipeline->device->kernels[launch->kernel], launch->grid[0],
                                       launch->grid[1], 1, launch->threads, 1, 1,
                                       launch->shared_bytes, stream, args, NULL);
    } else if (slot->step.lane == LANE_UP) {
        trace_begin("upload");
        result = driver.cuMemcpyHtoDAsync(slot->step.transfer.device, pinned_at(pipeline, slot),
                                          (size_t)transfer_bytes(slot), stream);
    } else {
        trace_begin("download");
        result = driver.cuMemcpyDtoHAsync(pinned_at(pipeline, slot), slot->step.transfer.device,
                                          (size_t)transfer_bytes(slot), stream);
    }
    trace_end();
    return result;
}

/* Hands the next step to its stream. An event can be waited for only once it is recorded. */
static bool issue(struct pipeline *pipeline, enum lane lane) {
    const struct device *device = pipeline->device;
    struct queue *queue = &pipeline->queues[lane];
    struct slot *slot = slot_at(lane, queue->issued);
    CUstream stream = device->streams[lane];
    if (queue->issued == queue->placed || (lane == LANE_UP && !staging_is_done(&slot->copy)))
        return false;
    for (int other = 0; other < LANE_COUNT; other++) {
        int64_t after = slot->step.after[other];
        if (after > pipeline->queues[other].issued)
            return false;
        if (after <= pipeline->queues[other].finished || after <= queue->awaited[other])
            continue;
        CUevent event = device->events[other][(after - 1) % LANE_STEPS];
        if (!succeeded(pipeline, driver.cuStreamWaitEvent(stream, event, 0)))
            return false;
        queue->awaited[other] = after;
    }
    CUevent over = device->events[lane][queue->issued % LANE_STEPS];
    if (!succeeded(pipeline, enqueue(pipeline, slot, stream)) ||
        !succeeded(pipeline, driver.cuEventRecord(over, stream)))
        return false;
    queue->issued++;
    return true;
}

/* Notices that the GPU is done with the oldest step, and starts merging a download. */
static bool finish(struct pipeline *pipeline, enum lane lane) {
    struct queue *queue = &pipeline->queues[lane];
    if (queue->finished == queue->issued)
        return false;
    CUresult result =
        driver.cuEventQuery(pipeline->device->events[lane][queue->finished % LANE_STEPS]);
    if (result == CUDA_ERROR_NOT_READY || !succeeded(pipeline, result))
        return false;
    struct slot *slot = slot_at(lane, queue->finished++);
    if (lane == LANE_DOWN)
        staging_submit(&slot->copy, &slot->step, pinned_at(pipeline, slot));
    return true;
}

static bool retire(struct pipeline *pipeline, enum lane lane) {
    struct queue *queue = &pipeline->queues[lane];
    if (queue->retired == queue->finished ||
        (lane == LANE_DOWN && !staging_is_done(&slot_at(lane, queue->retired)->copy)))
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
    static bool (*const moves[])(struct pipeline *, enum lane) = {place, issue, finish, retire};
    bool moved = false;
    for (int move = 0; move < 4; move++)
        for (enum lane lane = 0; lane < LANE_COUNT; lane++)
            moved |= pipeline->error == CUDA_SUCCESS && moves[move](pipeline, lane);
    if (moved)
        pipeline->idle_polls = 0;
    else
        pass_time(pipeline);
}

static void take_step(void *context, const struct problem *problem, const struct step *step) {
    struct pipeline *pipeline = context;
    struct queue *queue = &pipeline->queues[step->lane];
    (void)problem;
    while (pipeline->error == CUDA_SUCCESS && queue->queued - queue->retired == LANE_STEPS)
        advance(pipeline);
    if (pipeline->error != CUDA_SUCCESS)
        return;
    slot_at(step->lane, queue->queued++)->step = *step;
    place(pipeline, step->lane);
}

/* After a failure, copies that have begun are completed: that keeps `merged` exact, and leaves
 * no thread in the caller's memory. */
static void settle(struct pipeline *pipeline) {
    struct queue *up = &pipeline->queues[LANE_UP], *down = &pipeline->queues[LANE_DOWN];
    for (int64_t i = up->issued; i < up->placed; i++)
        while (!staging_is_done(&slot_at(LANE_UP, i)->copy))
            pass_time(pipeline);
    while (down->retired < down->finished)
        if (!retire(pipeline, LANE_DOWN))
            pass_time(pipeline);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        driver.cuStreamSynchronize(pipeline->device->streams[lane]);
}

CUresult pipeline_run(const struct device *device, const struct job *job,
                      const struct machine *machine, const struct layout *layout, int threads,
                      int64_t *merged) {
    struct pipeline pipeline = {.device = device};
    struct queue *down = &pipeline.queues[LANE_DOWN];
    staging_begin(threads);
    schedule_job(job, machine, layout, device->memory, (struct sink){take_step, &pipeline});

    /* The last download follows every other step. */
    while (pipeline.error == CUDA_SUCCESS && down->retired < down->queued)
        advance(&pipeline);
    if (pipeline.error != CUDA_SUCCESS)
        settle(&pipeline);
    *merged = down->retired;
    return pipeline.error;
}
