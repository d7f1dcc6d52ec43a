/* Decides where a batch runs, and sees it through on the GPU. */
#ifndef GPUBLAS_ROUTE_H
#define GPUBLAS_ROUTE_H

#include "src/base/reason.h"
#include "src/cpu/blas.h"
#include "src/level3/cost.h"

struct outcome {
    enum reason reason; /* REASON_NONE if the GPU did it all */
    bool computed;      /* if not, C is untouched and the whole batch is the caller's to do */
};

struct outcome route_batch(const char *name, const struct product_batch *batch, struct blas *blas);

/* The CPU as the model sees it, for a program that uses this BLAS. */
struct cpu_speed route_cpu_speed(const struct blas *blas);

/* The memory that the model may count on. */
int64_t route_memory_limit(void);

#endif
