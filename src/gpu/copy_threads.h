/* The copy threads, which all of a process's lanes share: how they start, wake, sleep and end. */
#ifndef GPUBLAS_COPY_THREADS_H
#define GPUBLAS_COPY_THREADS_H

#include <sched.h>
#include <stdbool.h>

/* Who may copy for a call. */
struct copiers {
    int threads; /* the caller among them */
    const cpu_set_t *cpus;
};

/* Calls up two more threads, unless enough are at work. They run `do_some` until it has returned
 * false for a while; it must be the same every time. Too few only cost time, as long as the caller
 * does whatever nobody else does. */
void copy_threads_call(struct copiers copiers, bool (*do_some)(void));

/* In a forked child. */
void copy_threads_forget(void);

#endif
