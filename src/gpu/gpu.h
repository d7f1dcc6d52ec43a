/* The GPU's life in this process: one start, taking turns, idleness, failure, fork and exit. */
#ifndef GPUBLAS_GPU_H
#define GPUBLAS_GPU_H

#include "src/agent/context.h"
#include "src/agent/survey.h"
#include "src/base/reason.h"

/* REASON_NONE while the GPU can be used. Never waits. */
enum reason gpu_status(void);

/* Starts CUDA unless that has been tried. If another thread is at it, waits only if told to. */
enum reason gpu_start(bool wait);

/* Valid once the status has been REASON_NONE, or REASON_NO_GPU. */
const struct gpu_description *gpu_description(void);
const char *gpu_obstacle(void);

/* Waits for this thread's turn. On REASON_NONE the device is entered until gpu_release. */
enum reason gpu_acquire(struct device **entered);

struct queue *queue_open(const struct device *device, int threads);
CUresult queue_error(const struct queue *queue);

/* Takes the outcome of the turn, and returns what it means for the call. */
enum reason gpu_release(CUresult result);

#endif
