#include "context.h"

#include <string.h>
#include <sys/mman.h>

#include "src/base/trace.h"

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
    CUmodule modules[IMAGE_COUNT];
    for (int image = 0; image < IMAGE_COUNT; image++)
        TRY(driver.cuModuleLoadData(&modules[image], device->family->images[image]));
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        const struct kernel_row *row = &kernel_table[kernel];
        const struct launch_shape *shape = &row->shapes[device->family->id];
        CUfunction *function = &device->kernels[kernel];
        if (!shape->threads)
            continue;
        TRY(driver.cuModuleGetFunction(function, modules[row->image], row->name));
        if (shape->shared_bytes)
            TRY(driver.cuFuncSetAttribute(
                *function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shape->shared_bytes));
        if (shape->blocks == BLOCKS_IN_CLUSTER)
            TRY(driver.cuFuncSetAttribute(*function,
                                          CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    }
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        /* The driver clamps a priority to the highest that it has. */
        TRY(driver.cuStreamCreateWithPriority(&device->streams[stream], CU_STREAM_NON_BLOCKING,
                                              stream == STREAM_URGENT ? -100 : 0));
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
    TRY(driver.cuMemsetD8Async(device->memory, 0, COUNTER_BYTES, device->streams[STREAM_RUN]));
    return driver.cuStreamSynchronize(device->streams[STREAM_RUN]);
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

CUresult device_launch(const struct device *device, struct launch *launch, CUstream stream) {
    const struct kernel_row *row = &kernel_table[launch->kernel];
    const struct launch_shape *shape = &row->shapes[device->family->id];
    CUlaunchAttribute attribute = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (shape->blocks == BLOCKS_IN_CLUSTER)
        attribute = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                        .value.clusterDim = {launch->grid[0], 1, 1}};
    CUlaunchConfig config = {launch->grid[0],
                             launch->grid[1],
                             1,
                             (unsigned)shape->threads,
                             1,
                             1,
                             (unsigned)shape->shared_bytes,
                             stream,
                             &attribute,
                             shape->blocks != BLOCKS_APART};
    trace_begin(row->name);
    CUresult result = driver.cuLaunchKernelEx(&config, device->kernels[launch->kernel],
                                              (void *[]){launch->args}, NULL);
    trace_end();
    return result;
}

static CUresult copy(bool up, const struct transfer *transfer, char *pinned, CUstream stream) {
    size_t width = (size_t)transfer->pitch, columns = (size_t)transfer->columns;
    size_t pitch = (size_t)transfer->device_pitch;
    if (pitch <= width)
        return up ? driver.cuMemcpyHtoDAsync(transfer->device, pinned, width * columns, stream)
                  : driver.cuMemcpyDtoHAsync(pinned, transfer->device, width * columns, stream);
    return driver.cuMemcpy2DAsync(
        &(CUDA_MEMCPY2D){.srcMemoryType = up ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                         .srcHost = pinned,
                         .srcDevice = transfer->device,
                         .srcPitch = up ? width : pitch,
                         .dstMemoryType = up ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                         .dstHost = pinned,
                         .dstDevice = transfer->device,
                         .dstPitch = up ? pitch : width,
                         .WidthInBytes = width,
                         .Height = columns},
        stream);
}

CUresult device_copy(bool up, const struct transfer *transfer, char *pinned, CUstream stream) {
    trace_begin(up ? "upload" : "download");
    CUresult result = copy(up, transfer, pinned, stream);
    trace_end();
    return result;
}
