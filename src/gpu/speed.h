/* A GPU as the cost models see it. */
#ifndef GPUBLAS_SPEED_H
#define GPUBLAS_SPEED_H

#include "family.h"

struct gpu_speed {
    const struct kernel_family *family;
    int multiprocessors;
    double fp32_peak;
    int fp64_ratio;
    double link; /* bytes a second, one way */
    int sharers; /* callers that may be using the link and the multiprocessors at once */
};

static inline struct gpu_capacity model_capacity(const struct gpu_speed *gpu, int64_t memory) {
    return (struct gpu_capacity){gpu->family, gpu->multiprocessors, memory};
}

#endif
