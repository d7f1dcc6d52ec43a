/* Runs a schedule. The calling thread makes every driver call, and copies when it has time. */
#ifndef GPUBLAS_PIPELINE_H
#define GPUBLAS_PIPELINE_H

#include "src/agent/context.h"
#include "src/level3/schedule.h"

/* Returns the first driver error. `merged` counts the downloads that reached C: always the
 * schedule's first ones, and each of them whole. The device must hold the layout's memory. */
CUresult pipeline_run(const struct device *device, const struct product_batch *batch,
                      const struct gpu_capacity *capacity, const struct layout *layout, int threads,
                      int64_t *merged);

#endif
