/* A batch of products as a task. */
#ifndef GPUBLAS_LEVEL3_TASK_H
#define GPUBLAS_LEVEL3_TASK_H

#include "batch.h"
#include "src/route/task.h"

struct outcome route_batch(const char *name, const struct product_batch *batch, struct blas *blas);

#endif
