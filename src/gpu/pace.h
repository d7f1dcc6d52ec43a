/* A thread that shares a CPU with a spinner, such as another library's idle thread, is stopped for
 * a whole tick when it yields, or once it has had over half of that CPU. So while CPUs are short,
 * the copy threads are paced: with nothing to copy they nap, which saves their share for later. */
#ifndef GPUBLAS_PACE_H
#define GPUBLAS_PACE_H

#include <stdbool.h>

/* On the whole machine, the threads that are running or wait for a CPU. Zero if unknown. */
int runnable_threads(void);

/* By a caller, for the whole process, until it is set again or a CPU falls idle. */
void pace_set(bool on);
bool pace_is_on(void);

/* The CPU on which it was set, or -1 if it is off. */
int pace_caller_cpu(void);

/* For a copy thread that finds no work. False if it is not paced. */
bool pace_nap_if_due(bool has_just_worked);

#endif
