/* Runs one task's steps. They move on only while the task's thread is inside these functions,
 * where it also copies when it has time. The first failure is kept, and later steps are dropped. */
#ifndef GPUBLAS_QUEUE_H
#define GPUBLAS_QUEUE_H

#include "step.h"

struct queue;

struct progress {
    bool failed;       /* or stopped */
    bool stopped;      /* by a finite_only upload, or by queue_stop */
    int64_t downloads; /* that reached the host: always the first ones, and each of them whole */
    unsigned findings; /* all the bits that their merges returned */
};

struct workspace queue_workspace(const struct queue *queue);

/* Downloads are going to write all of this memory, which may never have been touched. */
void queue_will_write(struct queue *queue, const void *data, int64_t bytes);

/* Waits only if the stream already has many steps under way. */
void queue_submit(struct queue *queue, const struct step *step);
int64_t queue_submitted(const struct queue *queue, enum stream stream);

/* Waits until a stream's first `count` steps are over, on the host too. False after a failure. */
bool queue_wait(struct queue *queue, enum stream stream, int64_t count);

/* Waits until the agent has all the steps. */
void queue_flush(struct queue *queue);

/* Drops the steps that the agent does not have yet. No download may be under way. */
void queue_stop(struct queue *queue);

/* Waits for every step. After it, no thread is in the caller's memory, even after a failure. */
struct progress queue_drain(struct queue *queue);

/* After a drain without a failure, for steps that are counted from zero again. */
void queue_restart(struct queue *queue);

/* Wakes the agent and the first copy threads, ahead of the first step. Starting a process's first
 * thread takes kilobytes of stack, which are not left where steps are submitted. */
void queue_wake(const struct queue *queue);

#endif
