#include "context.h"

#include <string.h>
#include <sys/mman.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult try_result = (call);                                                              \
        if (try_result != CUDA_SUCCESS)                                                            \
            return try_result;                                                                     \
    } while (0)

#define HUGE_PAGE_BYTES (2 * MIB)

/* The pages are ours, not the driver's, so neither a reset nor the driver's own clean-up at exit
 * can unmap them under a copy thread. */
static CUresult pin(struct device *device) {
    size_t bytes = 2 * PINNED_RING_BYTES;
    if (!device->pinned) {
        char *pages = mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            return CUDA_ERROR_OUT_OF_MEMORY;
        device->pinned = pages + (-(uintptr_t)pages & (HUGE_PAGE_BYTES - 1));
        madvise(device->pinned, bytes, MADV_HUGEPAGE);
        madvise(device->pinned, bytes, MADV_DONTFORK);
    }
    return driver.cuMemHostRegister(device->pinned, bytes, 0);
}

/* Resolving every kernel now keeps lazy loading, which can stall streams, out of the pipeline. */
static CUresult set_up(struct device *device) {
    CUmodule module;
    TRY(driver.cuModuleLoadData(&module, device->family->image));
    for (int kernel = 0; kernel < device->family->kernels; kernel++) {
        TRY(driver.cuModuleGetFunction(&device->kernels[kernel], module, kernel_names[kernel]));
        if (strstr(kernel_names[kernel], "multiply"))
            TRY(driver.cuFuncSetAttribute(device->kernels[kernel],
                                          CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          device->family->shapes[0][TILE_LARGE].shared_bytes));
    }
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        TRY(driver.cuStreamCreate(&device->streams[stream], CU_STREAM_NON_BLOCKING));
        for (int step = 0; step < STREAM_STEPS; step++)
            TRY(driver.cuEventCreate(&device->events[stream][step], CU_EVENT_DISABLE_TIMING));
    }
    TRY(pin(device));
    return driver.cuCtxGetId(device->context, &device->context_id);
}

/* A reset destroys all we had, memory included; the context comes back with another id. */
static CUresult check_context(struct device *device, bool *intact) {
    unsigned long long id = 0;
    CUresult result = driver.cuCtxGetId(device->context, &id);
    *intact = result == CUDA_SUCCESS && id == device->context_id;
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_CONTEXT_IS_DESTROYED &&
        result != CUDA_ERROR_INVALID_CONTEXT)
        return result;
    if (!*intact)
        device->memory_bytes = 0;
    return CUDA_SUCCESS;
}

/* Relaxed capture lets us allocate and query while the program records a CUDA graph. */
static CUresult push(struct device *device) {
    device->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY(driver.cuThreadExchangeStreamCaptureMode(&device->capture_mode));
    CUresult result = driver.cuCtxPushCurrent(device->context);
    if (result != CUDA_SUCCESS)
        driver.cuThreadExchangeStreamCaptureMode(&device->capture_mode);
    return result;
}

void device_leave(struct device *device) {
    CUcontext ours;
    driver.cuCtxPopCurrent(&ours);
    driver.cuThreadExchangeStreamCaptureMode(&device->capture_mode);
}

CUresult device_enter(struct device *device) {
    bool intact = false;
    if (device->context)
        TRY(check_context(device, &intact));
    if (intact)
        return push(device);

    TRY(driver.cuDevicePrimaryCtxRetain(&device->context, device->handle));
    CUresult result = push(device);
    if (result == CUDA_SUCCESS) {
        result = set_up(device);
        if (result != CUDA_SUCCESS)
            device_leave(device);
    }
    if (result != CUDA_SUCCESS) {
        driver.cuDevicePrimaryCtxRelease(device->handle);
        device->context = NULL;
    }
    return result;
}

/* The budget shapes the plan and so the bits. Rounding keeps small changes in what other
 * programs hold from changing it. */
CUresult device_budget(const struct device *device, int64_t limit, int64_t *budget) {
    size_t free_bytes, total_bytes;
    TRY(driver.cuMemGetInfo(&free_bytes, &total_bytes));
    int64_t available = (int64_t)free_bytes + device->memory_bytes;
    *budget = limit && limit <= available / 8 * 7 ? limit : power_of_two_below(available / 2);
    return CUDA_SUCCESS;
}

static CUresult free_memory(struct device *device) {
    int64_t held = device->memory_bytes;
    device->memory_bytes = 0;
    return held ? driver.cuMemFree(device->memory) : CUDA_SUCCESS;
}

/* Growing by at least half keeps a run of ever larger calls from allocating every time. */
CUresult device_reserve(struct device *device, int64_t bytes, int64_t budget) {
    if (bytes <= device->memory_bytes)
        return CUDA_SUCCESS;
    bytes = clamp64(device->memory_bytes / 2 * 3, bytes, budget);
    TRY(free_memory(device));
    TRY(driver.cuMemAlloc(&device->memory, (size_t)bytes));
    device->memory_bytes = bytes;
    return CUDA_SUCCESS;
}

void device_release_memory(struct device *device) {
    bool intact = false;
    if (device->memory_bytes && check_context(device, &intact) == CUDA_SUCCESS && intact &&
        push(device) == CUDA_SUCCESS) {
        free_memory(device);
        device_leave(device);
    }
    device->memory_bytes = 0;
}
