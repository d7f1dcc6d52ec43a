/* Chooses this process's GPU and describes it, without creating a context. */
#ifndef GPUBLAS_SURVEY_H
#define GPUBLAS_SURVEY_H

#include "driver.h"
#include "src/gpu/speed.h"

struct gpu_description {
    CUdevice device;
    int index;
    int capability; /* 90 for 9.0 */
    char name[96];
    struct gpu_speed speed;
};

bool survey_gpus(struct gpu_description *gpu, struct obstacle *obstacle);

#endif
