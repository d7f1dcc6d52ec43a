/* The steps that carry out a job, in order. Pure: the same job and machine give the same steps,
 * so walking them again after a failure tells exactly what is left to do. */
#ifndef GPUBLAS_SCHEDULE_H
#define GPUBLAS_SCHEDULE_H

#include "plan.h"

/* Each lane is a CUDA stream, and runs its steps in order. */
enum lane { LANE_UP, LANE_RUN, LANE_DOWN, LANE_COUNT };

/* Whole columns, `pitch` bytes apart both in pinned and in device memory. */
struct transfer {
    device_address device;
    int64_t pitch, columns;
    union {
        struct {
            const char *data;
            int64_t pitch, width;
        } from;
        struct {
            struct output c;
            struct range block[2];
        } to;
    };
};

struct launch {
    enum kernel kernel;
    unsigned grid[2], threads, shared_bytes;
    union {
        struct pack_args pack;
        struct multiply_args multiply;
        struct solve_args solve;
    } args;
};

struct step {
    enum lane lane;
    int64_t after[LANE_COUNT]; /* how many steps of each other lane must be over first */
    union {
        struct transfer transfer;
        struct launch launch;
    };
};

/* Steps are handed over as they are made, because a large job has too many to store. */
struct sink {
    void (*take)(void *context, const struct problem *problem, const struct step *step);
    void *context;
};

/* `machine` and `layout` come from plan_job. Empty problems make no steps. */
void schedule_job(const struct job *job, const struct machine *machine, const struct layout *layout,
                  device_address memory, struct sink sink);

#endif
