/* The steps that carry out a batch, in order. Pure: the same batch and capacity give the same
 * steps, so walking them again after a failure tells exactly what is left to do. */
#ifndef GPUBLAS_SCHEDULE_H
#define GPUBLAS_SCHEDULE_H

#include "plan.h"

/* Each stream is a CUDA stream, and runs its steps in order. */
enum stream { STREAM_UP, STREAM_RUN, STREAM_DOWN, STREAM_COUNT };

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
    enum stream stream;
    int64_t after[STREAM_COUNT]; /* how many steps of each other stream must be over first */
    union {
        struct transfer transfer;
        struct launch launch;
    };
};

/* Steps are handed over as they are made, because a large batch has too many to store. */
struct sink {
    void (*take)(void *context, const struct product *product, const struct step *step);
    void *context;
};

/* `capacity` and `layout` come from plan_batch. Empty products make no steps. */
void schedule_batch(const struct product_batch *batch, const struct gpu_capacity *capacity,
                    const struct layout *layout, device_address memory, struct sink sink);

#endif
