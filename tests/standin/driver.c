/* The driver's entry points: state, checks and planted failures. */
#pragma GCC visibility push(default)
#include "standin.h"
#pragma GCC visibility pop

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"
#include "kernels/kernels.h"
#include "tests/support/random.h"

enum { PAGE = 4096, CONTEXT_DEPTH = 8 };

struct span {
    char *start;
    size_t bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct standin_counts counts;
static struct span memory, pinned;
static struct random order;
static pid_t owner;
static bool exited, active;
static unsigned long long context_id;
static int64_t failing_call = -1;
static CUresult planted_error;
static bool planted_sticky;
static void (*launch_hook)(void);

static _Thread_local CUcontext contexts[CONTEXT_DEPTH];
static _Thread_local int depth;
static _Thread_local CUstreamCaptureMode capture_mode;

#define PRIMARY ((CUcontext)&context_id)

static int setting(const char *name, int fallback) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : fallback;
}

uint64_t standin_random(void) {
    return random_bits(&order);
}

void standin_misuse(const char *what) {
    fprintf(stderr, "stand-in driver: %s\n", what);
    abort();
}

static void require(bool condition, const char *otherwise) {
    if (!condition)
        standin_misuse(otherwise);
}

static CUresult enter(const char *name, bool needs_context) {
    require(!owner || owner == getpid(), "CUDA was used in a forked child");
    pthread_mutex_lock(&lock);
    require(!exited, "CUDA was used after its clean-up at exit");
    const char *failing = getenv("STANDIN_FAIL");
    int64_t call = counts.calls++;
    if (failing && strstr(name, failing) == name)
        return (CUresult)setting("STANDIN_ERROR", CUDA_ERROR_OUT_OF_MEMORY);
    if (call == failing_call || (planted_sticky && call > failing_call)) {
        counts.failures++;
        counts.up_before_failure = counts.bytes_up;
        counts.down_before_failure = counts.bytes_down;
        if (planted_sticky)
            streams_abandon(false);
        return planted_error;
    }
    if (needs_context) {
        require(active && depth > 0 && contexts[depth - 1] == PRIMARY, "no context is current");
        require(capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED, "stream capture is not relaxed");
    }
    return CUDA_SUCCESS;
}

/* The body runs under the lock unless the call is made to fail, and may set `result`. */
#define CALL(needs_context, ...)                                                                   \
    CUresult result = enter(__func__, needs_context);                                              \
    if (result == CUDA_SUCCESS) {                                                                  \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    pthread_mutex_unlock(&lock);                                                                   \
    return result

static void at_exit(void) {
    if (owner != getpid())
        return;
    pthread_mutex_lock(&lock);
    exited = true;
    const char *path = getenv("STANDIN_REPORT");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "launches=%lld peak=%lld device=%d\n", (long long)counts.launches,
                (long long)counts.peak_memory, counts.device);
        fclose(file);
    }
    pthread_mutex_unlock(&lock);
}

static CUresult start(void) {
    if (!owner) {
        owner = getpid();
        order.state = (uint64_t)setting("STANDIN_SEED", 1);
        atexit(at_exit);
    }
    return setting("STANDIN_DEVICES", 1) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static int attribute(CUdevice_attribute which) {
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return setting("STANDIN_CAPABILITY", 75) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return setting("STANDIN_CAPABILITY", 75) % 10;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO:
        return setting("STANDIN_FP64_RATIO", 2);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return 4; /* few and fast, so that small products have whole waves and split tails */
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return 20000000;
    default:
        standin_misuse("an attribute that the stand-in does not know");
    }
}

static size_t free_bytes(void) {
    return ((size_t)setting("STANDIN_FREE_MIB", 4096) << 20) - memory.bytes;
}

/* Poisoned with NaNs, between two pages that fault. */
static CUresult allocate(CUdeviceptr *address, size_t bytes) {
    require(!memory.start, "device memory leaks");
    if (bytes > free_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    bytes = (bytes + PAGE - 1) / PAGE * PAGE;
    char *pages =
        mmap(NULL, bytes + 2 * (size_t)PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory = (struct span){pages + PAGE, bytes};
    mprotect(memory.start, bytes, PROT_READ | PROT_WRITE);
    memset(memory.start, 0xff, bytes);
    counts.memory = (int64_t)bytes;
    if (counts.memory > counts.peak_memory)
        counts.peak_memory = counts.memory;
    *address = (CUdeviceptr)memory.start;
    return CUDA_SUCCESS;
}

static void release(void) {
    if (memory.start)
        munmap(memory.start - PAGE, memory.bytes + 2 * (size_t)PAGE);
    memory = (struct span){0};
    counts.memory = 0;
}

static void check_copy(const char *address, size_t extent, const char *host, size_t bytes) {
    require(address >= memory.start && address + extent <= memory.start + memory.bytes,
            "a copy leaves device memory");
    require(host >= pinned.start && host + bytes <= pinned.start + pinned.bytes,
            "a copy leaves pinned memory");
}

static CUresult find_kernel(CUfunction *function, const char *name) {
    for (const struct kernel *kernel = standin_kernels; kernel->name; kernel++) {
        *function = (CUfunction)kernel;
        if (kernel->run && strcmp(kernel->name, name) == 0)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

static void reset(void) {
    streams_abandon(true);
    release();
    pinned = (struct span){0};
    active = false;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */
CUresult cuInit(unsigned flags) { CALL(false, require(!flags, "flags"); result = start()); }
CUresult cuDriverGetVersion(int *version) { CALL(false, *version = setting("STANDIN_VERSION", CUDA_VERSION)); }
CUresult cuDeviceGetCount(int *count) { CALL(false, *count = setting("STANDIN_DEVICES", 1)); }
CUresult cuDeviceGet(CUdevice *device, int index) { CALL(false, *device = index); }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { CALL(false, snprintf(name, (size_t)size, "Stand-in %d", device)); }
CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) { CALL(false, snprintf(id, (size_t)size, "FFFF:00:%02X.0", device)); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) { CALL(false, *value = attribute(which)); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { CALL(false, reset()); }
CUresult cuDevicePrimaryCtxReset(CUdevice device) { CALL(false, reset()); }
CUresult cuCtxPushCurrent(CUcontext context) { CALL(false, contexts[depth++] = context); }
CUresult cuModuleLoadData(CUmodule *module, const void *image) { CALL(true, *module = (CUmodule)image); }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) { CALL(true, result = find_kernel(function, name)); }
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) { CALL(true, require(value <= 64 << 10, "more shared memory than Turing has")); }
CUresult cuEventCreate(CUevent *event, unsigned flags) { CALL(true, *event = (CUevent)event_create()); }
CUresult cuEventRecord(CUevent event, CUstream stream) { CALL(true, stream_record((void *)stream, (void *)event)); }
CUresult cuEventQuery(CUevent event) { CALL(true, result = event_poll((void *)event) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) { CALL(true, stream_wait((void *)stream, (void *)event)); }
CUresult cuStreamSynchronize(CUstream stream) { CALL(true, stream_drain((void *)stream)); }
CUresult cuMemGetInfo(size_t *available, size_t *total) { CALL(true, *available = free_bytes(); *total = *available + memory.bytes); }
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { CALL(true, result = allocate(address, bytes)); }
/* clang-format on */

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CALL(false, *context = PRIMARY; context_id += !active; active = true; counts.device = device);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    CALL(false, *id = context_id; result = active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    CALL(true, require(flags == CU_STREAM_NON_BLOCKING, "a stream would block the program's");
         *stream = (CUstream)stream_create());
}

CUresult cuMemFree(CUdeviceptr address) {
    CALL(true, require(address == (CUdeviceptr)memory.start, "freed what was not allocated");
         require(streams_are_idle(), "freed memory that is in use"); release());
}

CUresult cuMemHostRegister(void *start, size_t bytes, unsigned flags) {
    CALL(true, require(!pinned.start, "pinned memory leaks"); pinned = (struct span){start, bytes});
}

static void copy(bool up, struct copy_2d copy, CUstream stream) {
    size_t pitch = up ? copy.to_pitch : copy.from_pitch, bytes = copy.width * copy.columns;
    check_copy(up ? copy.to : copy.from, pitch * (copy.columns - 1) + copy.width,
               up ? copy.from : copy.to, bytes);
    *(up ? &counts.bytes_up : &counts.bytes_down) += (int64_t)bytes;
    stream_copy((void *)stream, copy);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    CALL(true, copy(true, (struct copy_2d){(char *)to, from, bytes, 1}, stream));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    CALL(true, copy(false, (struct copy_2d){to, (char *)from, bytes, 1}, stream));
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *asked, CUstream stream) {
    bool up = asked->srcMemoryType == CU_MEMORYTYPE_HOST;
    struct copy_2d wanted = {up ? (char *)asked->dstDevice : asked->dstHost,
                             up ? asked->srcHost : (char *)asked->srcDevice,
                             asked->WidthInBytes,
                             asked->Height,
                             asked->dstPitch,
                             asked->srcPitch};
    CALL(true, copy(up, wanted, stream));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    CALL(true, require(value == 0, "only zeros can be set");
         stream_copy((void *)stream, (struct copy_2d){(char *)to, NULL, bytes, 1}));
}

static void launch(const struct kernel *kernel, const void *args, const CUlaunchConfig *config) {
    struct grid grid = {config->gridDimX, config->gridDimY, config->blockDimX,
                        config->sharedMemBytes, config->numAttrs > 0};
    require(grid.x > 0 && grid.y > 0 && grid.y < 65536, "a grid of impossible size");
    require(!grid.together || config->attrs->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
            "Turing has no clusters");
    counts.launches++;
    if (strstr(kernel->name, "multiply"))
        counts.split_launches += ((const struct multiply_args *)args)->slices > 1;
    stream_launch((void *)config->hStream, kernel, args, grid);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **args,
                          void **extra) {
    void (*hook)(void) = __atomic_exchange_n(&launch_hook, NULL, __ATOMIC_SEQ_CST);
    if (hook)
        hook();
    CALL(true, launch((const struct kernel *)function, args[0], config));
}

/* These only touch the thread's own state, and in a real driver outlive a sticky error. */
CUresult cuCtxPopCurrent(CUcontext *context) {
    require(depth > 0, "popped a context that was never pushed");
    *context = contexts[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = depth ? contexts[depth - 1] : NULL;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = error == CUDA_ERROR_LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

struct standin_counts standin_counts(void) {
    pthread_mutex_lock(&lock);
    struct standin_counts now = counts;
    pthread_mutex_unlock(&lock);
    return now;
}

void standin_fail_after(int64_t calls, CUresult error, bool sticky) {
    failing_call = counts.calls + calls;
    planted_error = error;
    planted_sticky = sticky;
}

void standin_on_launch(void (*hook)(void)) {
    __atomic_store_n(&launch_hook, hook, __ATOMIC_SEQ_CST);
}
