/* OpenBLAS's pools of threads. A process may have several: NumPy and SciPy each bring one.
 * For one thread at a time, with its signals blocked. */
#ifndef GPUBLAS_POOL_H
#define GPUBLAS_POOL_H

#include <stdbool.h>

struct pool;

/* One whose threads are on their CPUs now, or NULL. `before_use` precedes the first use of each. */
struct pool *pool_at_work(void (*before_use)(void));

/* That of a library, awake or not, if pool_at_work has come across it; or NULL. */
struct pool *pool_of(void *library);

/* The threads that it has for a call, the caller among them. */
int pool_size(const struct pool *pool);

/* Keeps its library loaded for good, unless that would mean waiting. */
bool pool_keep(struct pool *pool);

/* Sets `threads` of the pool's own to run `work`, and returns. */
void pool_start(struct pool *pool, int threads, void (*work)(void *));

/* Waits until they are back in the pool. Any thread may. */
void pool_finish(void);

#endif
