/* The GPU as a call sees it. Each call in flight has a channel of its own, so none waits for
 * another. A channel is an open lane and its queue, kept from call to call. */
#ifndef GPUBLAS_GPU_H
#define GPUBLAS_GPU_H

#include "copy_threads.h"
#include "protocol.h"
#include "queue.h"

struct channel;

/* Takes a channel, which must be left whatever this returns, unless it is NULL. It starts the agent
 * if need be, but after trouble not for a while. */
enum reason gpu_enter(struct channel **channel);

/* Its status tells of the latest trouble; the rest is valid if gpu_enter succeeded. */
const struct greeting *gpu_greeting(const struct channel *channel);

/* So that it is ready when a first step comes soon. */
void gpu_wake_agent(const struct channel *channel);

/* Holds device memory and returns a queue; or REASON_MEMORY with what could be had in `budget`. */
enum reason gpu_reserve(struct channel *channel, int64_t bytes,
                        const struct copy_request copies[MOST_KEPT_INPUTS], struct copiers copiers,
                        int64_t *budget, struct queue **queue);

/* One of those copies. They get only the memory that the call leaves. */
struct lane_copy gpu_use_copy(const struct channel *channel, uint64_t id);

/* The queue must be drained. */
void gpu_leave(struct channel *channel);

/* After a call, the copy threads and the agent spin for the next. This sends them to sleep, unless
 * another call is under way. If the last call's threads were borrowed, none needs a CPU to wake on,
 * and the agent stays. */
void gpu_dismiss_spinners(void);

/* For a call that is left by longjmp, at any point: no thread touches its memory afterwards. */
void gpu_abandon(struct channel *channel);

#endif
