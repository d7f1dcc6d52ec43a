/* What gpublas holds in the GPU's primary context, which the program may be using too. */
#ifndef GPUBLAS_CONTEXT_H
#define GPUBLAS_CONTEXT_H

#include "driver.h"
#include "src/gpu/family.h"
#include "src/gpu/step.h"

#define PINNED_RING_BYTES (32 * MIB / SCALE_DOWN) /* one ring for each direction */

enum { STREAM_STEPS = 256 / SCALE_DOWN }; /* steps of one stream that may be under way */

enum { COUNTER_BYTES = 2 * STREAM_COUNTERS * sizeof(uint32_t) };

struct device {
    CUdevice handle;
    const struct kernel_family *family;
    CUcontext context;
    unsigned long long context_id;
    CUstreamCaptureMode capture_mode; /* the caller's, while ours is in force */
    CUfunction kernels[KERNEL_COUNT];
    CUstream streams[STREAM_COUNT];
    CUevent events[STREAM_COUNT][STREAM_STEPS];
    char *pinned;
    CUdeviceptr memory;
    int64_t memory_bytes;
};

/* Makes the context current, setting it up if it is new or the program has reset it.
 * Only success needs a device_leave, which restores what the calling thread had. */
CUresult device_enter(struct device *device);
void device_leave(struct device *device);

/* Most memory that a call should hold now: `limit` if it is not zero, else half of what is free. */
CUresult device_budget(const struct device *device, int64_t limit, int64_t *budget);

/* Holds at least `bytes` and at most `budget`. */
CUresult device_reserve(struct device *device, int64_t bytes, int64_t budget);

/* Gives the memory back. Called outside device_enter. */
void device_release_memory(struct device *device);

CUresult device_launch(const struct device *device, struct launch *launch, CUstream stream);
CUresult device_copy(bool up, const struct transfer *transfer, char *pinned, CUstream stream);

#endif
