/* The CUDA driver, loaded at first need so that the library does not depend on it. */
#ifndef GPUBLAS_DRIVER_H
#define GPUBLAS_DRIVER_H

#include <cuda.h>
#include <stdbool.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
    X(cuDeviceGetPCIBusId) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetId) X(cuThreadExchangeStreamCaptureMode) \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuLaunchKernelEx) \
    X(cuStreamCreateWithPriority) X(cuStreamWaitEvent) X(cuStreamSynchronize) \
    X(cuEventCreate) X(cuEventRecord) X(cuEventQuery) \
    X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemHostRegister) \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpy2DAsync) X(cuMemsetD8Async)
/* clang-format on */

#define DRIVER_MEMBER(name) __typeof__(name) *name; /* NOLINT: a declarator */
struct driver {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    int version;
};
#undef DRIVER_MEMBER

extern struct driver driver;

/* Why there is no usable GPU, and what to do about it. */
struct obstacle {
    char text[320];
};

/* Fills in the obstacle and returns false. */
bool obstruct(struct obstacle *obstacle, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool driver_start(struct obstacle *obstacle);
const char *driver_error_name(CUresult error);

#endif
