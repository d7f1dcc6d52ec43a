/* The CUDA driver, loaded at first need so that the library does not depend on it. */
#ifndef GPUBLAS_DRIVER_H
#define GPUBLAS_DRIVER_H

#include <cuda.h>

#include "src/base/obstacle.h"

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
    X(cuDeviceGetPCIBusId) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
    X(cuCtxSetCurrent) X(cuModuleLoadData) X(cuModuleGetFunction) X(cuFuncSetAttribute) \
    X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamQuery) X(cuStreamSynchronize) \
    X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) \
    X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemsetD8Async) \
    X(cuMemHostRegister) X(cuMemHostUnregister) \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpy2DAsync) X(cuLaunchKernelEx)
/* clang-format on */

#define DRIVER_MEMBER(name) __typeof__(name) *name; /* NOLINT: a declarator */
struct driver {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    int version;
};
#undef DRIVER_MEMBER

extern struct driver driver;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult try_result = (call);                                                              \
        if (try_result != CUDA_SUCCESS)                                                            \
            return try_result;                                                                     \
    } while (0)

bool driver_start(struct obstacle *obstacle);
const char *driver_error_name(CUresult error);

#endif
