/* A launch in the driver's terms. */
#ifndef GPUBLAS_LAUNCH_CONFIG_H
#define GPUBLAS_LAUNCH_CONFIG_H

#include <cuda.h>

#include "src/gpu/protocol.h"

/* The result points to `attribute`, which this fills in. */
static inline CUlaunchConfig launch_config(const struct launch *launch,
                                           const struct launch_shape *shape, int capability,
                                           CUstream stream, CUlaunchAttribute *attribute) {
    if (shape->blocks == BLOCKS_IN_CLUSTER)
        *attribute = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                         .value.clusterDim = {launch->grid[0], 1, 1}};
    else if (shape->blocks == BLOCKS_TOGETHER)
        *attribute = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    else
        *attribute = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                         .value.programmaticStreamSerializationAllowed = 1};
    return (CUlaunchConfig){.gridDimX = launch->grid[0],
                            .gridDimY = launch->grid[1],
                            .gridDimZ = 1,
                            .blockDimX = (unsigned)shape->threads,
                            .blockDimY = 1,
                            .blockDimZ = 1,
                            .sharedMemBytes = (unsigned)shared_bytes_on(capability, shape),
                            .hStream = stream,
                            .attrs = attribute,
                            .numAttrs = shape->blocks != BLOCKS_APART || shape->early};
}

#endif
