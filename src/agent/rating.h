/* Which kernels a GPU gets, and how fast the cost models may take it to be. */
#ifndef GPUBLAS_RATING_H
#define GPUBLAS_RATING_H

#include "src/gpu/speed.h"

/* As the driver gives them, with zero for what it will not say. */
struct gpu_facts {
    const char *name;
    int capability, multiprocessors, kilohertz;
    int fp64_ratio;
    int memory_kilohertz, memory_bits;
    const char *pci_folder; /* the device's, in sysfs */
};

/* `best` is the best family that it may be given. Any GPU is given FAMILY_INT8 if that is named. */
struct gpu_speed rate_gpu(const struct gpu_facts *facts, enum family_id best);

#endif
