/* The CPUs that the process was given, which may be more than the calling thread is bound to. */
#ifndef GPUBLAS_CPUS_H
#define GPUBLAS_CPUS_H

#include <sched.h>
#include <stdbool.h>

struct cpus {
    cpu_set_t set;
    int count;
    bool bound_by_openmp; /* so a library that counted its CPUs may have seen one */
};

const struct cpus *process_cpus(void);

/* On the whole machine: the threads that run or wait for a CPU, other than the copy threads. */
int cpus_in_use(void);

/* The further CPUs that it takes for most of so many copy threads to get one. */
static inline int cpus_needed(int copy_threads) {
    return copy_threads - 1 - copy_threads / 4;
}

#endif
