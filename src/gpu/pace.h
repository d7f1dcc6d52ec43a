/* A thread that shares a CPU with a spinner, such as another library's idle thread, is stopped for
 * a whole tick once it has had over half of that CPU. The call then waits for the chunk that it
 * holds. So while CPUs are short, the copy threads are paced: they nap for longer than they work,
 * and never yield. The caller is not, since all else would wait for its naps. */
#ifndef GPUBLAS_PACE_H
#define GPUBLAS_PACE_H

#include <stdbool.h>

/* On the whole machine, the threads that are running or wait for a CPU. Zero if unknown. */
int runnable_threads(void);

/* For the whole process, until it is set again or a CPU falls idle. */
void pace_set(bool on);
bool pace_is_on(void);

/* For a copy thread, between pieces of work. False if it is not paced. */
bool pace_nap_if_due(void);

#endif
