/* The copy threads: how they start, wake and sleep. */
#ifndef GPUBLAS_COPY_THREADS_H
#define GPUBLAS_COPY_THREADS_H

#include <stdbool.h>

struct copy_work {
    bool (*do_some)(void); /* false if there was nothing to do */
    bool (*is_plenty)(void);
};

/* Lets `threads` threads work, the caller among them; fewer if some cannot be started. The
 * copy_work must be the same every time. */
void workers_enlist(int threads, struct copy_work copy_work);

/* A missed wake-up only costs time, as long as the caller does whatever nobody else does. */
void workers_wake(void);

#endif
