/* Memory that the agent shares with a caller. */
#ifndef GPUBLAS_SHARED_MEMORY_H
#define GPUBLAS_SHARED_MEMORY_H

#include <stddef.h>

/* Makes and maps it. Returns its descriptor, or -1. */
int shared_memory_create(size_t bytes, void **mapping);

/* NULL on failure. Neither a fork nor a core dump includes it. */
void *shared_memory_map(int file, size_t bytes);

#endif
