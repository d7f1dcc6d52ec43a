/* The steps by which a task's inputs come to be on the device already, in their order. Each one
 * takes an input that fails it out of the task's `kept`. */
#ifndef GPUBLAS_ROUTE_KEEPING_H
#define GPUBLAS_ROUTE_KEEPING_H

#include "src/gpu/gpu.h"
#include "src/keep/history.h"
#include "task.h"

struct keeping {
    struct kept_input {
        struct record *record;
        struct watch_name watch; /* once it has been checked */
        enum element_type type;
        struct prospect prospect;
        uint64_t serial; /* of its block */
        bool needs_filling;
        bool is_unchecked; /* until the task has begun */
    } inputs[MOST_KEPT_INPUTS];
    struct copy_request requests[MOST_KEPT_INPUTS];
    enum reason reason; /* why an input that would gain by a copy has none */
};

/* Counts the call, and marks the inputs whose turn it is, on a GPU such as that of `empty`. */
void keeping_choose(struct keeping *keeping, struct task *task, struct cost empty);

/* With the real GPU: begins the watches that are due, and checks the others. */
void keeping_check(struct keeping *keeping, struct task *task, struct cost empty);

/* Finds the blocks that gpu_reserve was asked for. False if the task must be planned again. */
bool keeping_locate(struct keeping *keeping, struct task *task, const struct channel *channel);

/* Sends the inputs whose blocks are new. If the task has a `begin`, calls that, and checks the
 * other inputs meanwhile. Returns REASON_NONE, or why the task cannot run. */
enum reason keeping_start(struct keeping *keeping, struct task *task, const struct channel *channel,
                          struct queue *queue);

/* After the GPU has computed the call. */
void keeping_credit(const struct keeping *keeping, const struct task *task);

static inline bool uses_copy(const struct task *task) {
    return length(task->kept.bytes[0]) > 0 || length(task->kept.bytes[1]) > 0;
}

#endif
