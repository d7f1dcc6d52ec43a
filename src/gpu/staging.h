/* Copies between the caller's memory and pinned memory, shared out among threads that never call
 * the driver. These functions are for the one thread that holds the GPU. */
#ifndef GPUBLAS_STAGING_H
#define GPUBLAS_STAGING_H

#include <stdatomic.h>

#include "step.h"

/* The host half of one transfer, shared out in chunks of columns. */
struct copy {
    const struct step *step;
    char *pinned;
    int64_t chunk_columns;
    atomic_int claimed, unfinished;
    atomic_uint findings;
};

/* Lets up to `threads` threads copy, the caller among them. It makes do if none can start. */
void staging_begin(int threads);
void staging_submit(struct copy *copy, const struct step *step, char *pinned);
bool staging_is_done(const struct copy *copy);

/* Copies one chunk in the calling thread; false if none was waiting. */
bool staging_help(void);

#endif
