/* With no CPU idle, Linux wakes a thread beside the one that woke it, so copy threads gather on the
 * caller's CPU and stop the caller. While that lasts, each is bound to another CPU of its own. */
#ifndef GPUBLAS_AFFINITY_H
#define GPUBLAS_AFFINITY_H

#include <sched.h>

/* Of one thread, which alone may use it. */
struct affinity {
    int index;      /* from 1, and unlike the other threads'; with 0 it is never bound */
    int caller_cpu; /* that it was last told */
    cpu_set_t given, in_force;
};

static inline struct affinity affinity_of_thread(int index) {
    return (struct affinity){index, -1};
}

/* Binds the calling thread within the CPUs that it was given. With -1, it gets them all back. */
void affinity_avoid(struct affinity *affinity, int caller_cpu);

/* For a forked child, whose threads should not take the same CPUs as its parent's. */
void affinity_forget(void);

#endif
