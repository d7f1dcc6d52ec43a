/* The driver's entry points: state, checks and planted faults. */
#pragma GCC visibility push(default)
#include "standin.h"
#pragma GCC visibility pop

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/int8/args.h"
#include "memory.h"
#include "streams.h"
#include "tests/support/random.h"

enum { CONTEXT_BYTES = 256 << 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct standin_state unwatched, *state;
static struct random order;
static pid_t owner;
static int retained;
static CUdevice context_device;
static int64_t memory;
static CUresult sticky_error;
static _Thread_local CUcontext current;

#define PRIMARY ((CUcontext)&retained)

/* A list has a value for each GPU, and its last holds for the rest. */
static int setting_of(CUdevice device, const char *name, int fallback) {
    const char *text = getenv(name);
    for (; text && device > 0 && strchr(text, ','); device--)
        text = strchr(text, ',') + 1;
    return text ? (int)strtol(text, NULL, 10) : fallback;
}

static int setting(const char *name, int fallback) {
    return setting_of(context_device, name, fallback);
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

static struct standin_state *map_state(int file) {
    void *mapped = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return mapped == MAP_FAILED ? &unwatched : mapped;
}

struct standin_state *standin_watch(void) {
    char name[] = "standin-XXXXXX";
    int file = mkstemp(name);
    char *path = realpath(name, NULL);
    require(path && !ftruncate(file, sizeof *state) && !setenv("STANDIN_STATE", path, 1),
            "no file for the state");
    free(path);
    return map_state(file);
}

static void report(const char *name, int64_t value) {
    const char *path = getenv("STANDIN_REPORT");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%s=%lld\n", name, (long long)value);
        fclose(file);
    }
}

static CUresult meet_fault(const struct standin_fault *fault) {
    state->up_before_fault = state->bytes_up;
    state->down_before_fault = state->bytes_down;
    state->faults++;
    if (fault->signal)
        kill(fault->target ? fault->target : getpid(), fault->signal);
    if (fault->sticky) {
        sticky_error = fault->error;
        streams_halt();
    }
    return fault->error;
}

static CUresult enter(const char *name, bool needs_context) {
    pthread_mutex_lock(&lock);
    const char *failing = getenv("STANDIN_FAIL"), *watched = getenv("STANDIN_STATE");
    if (!state)
        state = map_state(watched ? open(watched, O_RDWR | O_CLOEXEC) : -1);
    if (owner && owner != getpid())
        return CUDA_ERROR_NOT_INITIALIZED; /* as in the fork of a process that has used CUDA */
    if (failing && strstr(name, failing) == name)
        return (CUresult)setting("STANDIN_ERROR", CUDA_ERROR_OUT_OF_MEMORY);
    if (sticky_error)
        return sticky_error;
    require(!needs_context || (retained && current == PRIMARY), "no context is current");
    state->agent = getpid();
    if (state->fault.patient && state->calls < state->fault.call)
        streams_drain_all();
    return ++state->calls == state->fault.call ? meet_fault(&state->fault) : CUDA_SUCCESS;
}

/* The body runs under the lock unless the call is made to fail, and may set `result`. */
#define CALL(needs_context, ...)                                                                   \
    CUresult result = enter(__func__, needs_context);                                              \
    if (result == CUDA_SUCCESS) {                                                                  \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    pthread_mutex_unlock(&lock);                                                                   \
    return result

static CUresult start(void) {
    owner = getpid();
    order.state = (uint64_t)setting("STANDIN_SEED", 1);
    return setting("STANDIN_DEVICES", 1) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static int attribute(CUdevice_attribute which, CUdevice device) {
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return setting_of(device, "STANDIN_CAPABILITY", 75) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return setting_of(device, "STANDIN_CAPABILITY", 75) % 10;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO:
        return setting_of(device, "STANDIN_FP64_RATIO", 2);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        /* Few and fast, so that small products have whole waves and split tails. */
        return setting_of(device, "STANDIN_MULTIPROCESSORS", 4);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
        if (setting_of(device, "STANDIN_PROHIBITED", 0))
            return CU_COMPUTEMODE_PROHIBITED;
        return setting_of(device, "STANDIN_EXCLUSIVE", 0) ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS
                                                          : CU_COMPUTEMODE_DEFAULT;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return 20000000;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return 5000000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
        return 256;
    default:
        standin_misuse("an attribute that the stand-in does not know");
    }
}

static size_t free_bytes(void) {
    int64_t bytes =
        ((int64_t)setting("STANDIN_FREE_MIB", 4096) << 20) - memory - state->taken_by_others;
    return bytes > 0 ? (size_t)bytes : 0;
}

static CUresult retain(CUcontext *context, CUdevice device) {
    context_device = device;
    if (setting("STANDIN_PROHIBITED", 0) || setting("STANDIN_TAKEN", 0))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    if (!retained && free_bytes() < CONTEXT_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    retained++;
    state->contexts++;
    report("device", device);
    *context = PRIMARY;
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *address, size_t bytes) {
    if (bytes > free_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (CUdeviceptr)memory_allocate(bytes);
    state->memory = memory += (int64_t)bytes;
    if (memory > state->peak_memory) {
        state->peak_memory = memory;
        report("peak", memory);
    }
    return CUDA_SUCCESS;
}

static CUresult find_kernel(CUfunction *function, const char *name) {
    if (strstr(name, "tensor") && setting("STANDIN_CAPABILITY", 75) < 80)
        return CUDA_ERROR_NOT_FOUND;
    for (const struct kernel *kernel = standin_kernels; kernel->name; kernel++) {
        *function = (CUfunction)kernel;
        if (kernel->run && strcmp(kernel->name, name) == 0)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */
CUresult cuInit(unsigned flags) { CALL(false, require(!flags, "flags"); result = start()); }
CUresult cuDriverGetVersion(int *version) { CALL(false, *version = setting("STANDIN_VERSION", CUDA_VERSION)); }
CUresult cuDeviceGetCount(int *count) { CALL(false, *count = setting("STANDIN_DEVICES", 1)); }
CUresult cuDeviceGet(CUdevice *device, int index) { CALL(false, *device = index); }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { CALL(false, snprintf(name, (size_t)size, "Stand-in %d", device)); }
CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) { CALL(false, snprintf(id, (size_t)size, "FFFF:00:%02X.0", device)); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) { CALL(false, *value = attribute(which, device)); }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { CALL(false, result = retain(context, device)); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { CALL(false, require(retained-- > 0, "released a context twice")); }
CUresult cuCtxSetCurrent(CUcontext context) { current = context; return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule *module, const void *image) { CALL(true, *module = (CUmodule)image); }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) { CALL(true, result = find_kernel(function, name)); }
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) { CALL(true, require(value <= (setting("STANDIN_CAPABILITY", 75) < 80 ? 64 : 99) << 10, "more shared memory than the GPU has")); }
CUresult cuEventCreate(CUevent *event, unsigned flags) { CALL(true, state->objects++; *event = (CUevent)event_create()); }
CUresult cuEventDestroy(CUevent event) { CALL(true, state->objects--; event_destroy((void *)event)); }
CUresult cuEventRecord(CUevent event, CUstream stream) { CALL(true, stream_record((void *)stream, (void *)event)); }
CUresult cuStreamDestroy(CUstream stream) { CALL(true, state->objects--; stream_destroy((void *)stream)); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) { CALL(true, stream_wait((void *)stream, (void *)event)); }
CUresult cuStreamQuery(CUstream stream) { CALL(true, require(!stream, "only the default stream can be asked")); }
CUresult cuMemGetInfo(size_t *available, size_t *total) { CALL(true, *available = free_bytes(); *total = *available + (size_t)memory); }
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { CALL(true, result = allocate(address, bytes)); }
CUresult cuMemFree(CUdeviceptr address) { CALL(true, state->memory = memory -= (int64_t)memory_release(DEVICE_MEMORY, (char *)address)); }
CUresult cuMemHostRegister(void *start, size_t bytes, unsigned flags) { CALL(true, state->pins++; state->pinned += (int64_t)bytes; memory_pin(start, bytes)); }
CUresult cuMemHostUnregister(void *start) { CALL(true, state->pinned -= (int64_t)memory_release(PINNED_MEMORY, start)); }
/* clang-format on */

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    CALL(true, require(flags == CU_STREAM_NON_BLOCKING, "a stream would block others");
         state->objects++; *stream = (CUstream)stream_create());
}

CUresult cuStreamSynchronize(CUstream stream) {
    stream_drain((void *)stream);
    CALL(true, (void)0);
}

/* Polls are not counted as calls, or a sweep over those would never end. */
CUresult cuEventQuery(CUevent event) {
    if (!event_is_past((void *)event))
        return CUDA_ERROR_NOT_READY;
    CALL(true, (void)0);
}

static void copy(bool up, struct copy_2d copy, CUstream stream) {
    size_t pitch = up ? copy.to_pitch : copy.from_pitch, bytes = copy.width * copy.columns;
    require(memory_holds(DEVICE_MEMORY, up ? copy.to : copy.from,
                         pitch * (copy.columns - 1) + copy.width),
            "a copy leaves device memory");
    require(memory_holds(PINNED_MEMORY, up ? copy.from : copy.to, bytes),
            "a copy leaves pinned memory");
    *(up ? &state->bytes_up : &state->bytes_down) += (int64_t)bytes;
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

static size_t outcome_count(const struct multiply_args *product) {
    return (size_t)int8_squares_down(product) * (size_t)int8_squares_across(product) *
           (size_t)int8_square_tiles(product) * TILE_PATCHES;
}

static void spoil_outcomes(const void *given) {
    const struct int8_args *args = given;
    memset((void *)args->outcomes, 0xff, outcome_count(&args->product));
}

static void report_outcomes(const void *given) {
    const struct int8_args *args = given;
    int64_t proved = 0, unproved = 0;
    for (size_t i = 0; i < outcome_count(&args->product); i++) {
        proved += ((const uint8_t *)args->outcomes)[i] == PATCH_PROVED;
        unproved += ((const uint8_t *)args->outcomes)[i] == PATCH_UNPROVED;
    }
    report("proved", proved);
    report("unproved", unproved);
}

/* A triangle leaves some outcomes unwritten, so they are spoilt first. */
static void launch_proof(void *stream, const struct kernel *kernel, struct int8_args args,
                         struct grid grid) {
    static const struct kernel spoiler = {"", spoil_outcomes, sizeof args};
    static const struct kernel reporter = {"", report_outcomes, sizeof args};
    if (setting("STANDIN_NO_PROOF", 0))
        args.unit_roundoff = INFINITY;
    stream_launch(stream, &spoiler, &args, (struct grid){1, 1, 1});
    stream_launch(stream, kernel, &args, grid);
    stream_launch(stream, &reporter, &args, (struct grid){1, 1, 1});
}

static void launch(const struct kernel *kernel, const void *args, const CUlaunchConfig *config) {
    struct grid grid = {config->gridDimX, config->gridDimY, config->blockDimX,
                        config->sharedMemBytes, config->numAttrs > 0};
    require(grid.x > 0 && grid.y > 0 && grid.y < 65536, "a grid of impossible size");
    require(!grid.together || config->attrs->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
            "Turing has no clusters");
    state->launches++;
    if (strstr(kernel->name, "multiply"))
        state->split_launches += ((const struct multiply_args *)args)->slices > 1;
    if (strcmp(kernel->name, "int8_prove") == 0)
        launch_proof((void *)config->hStream, kernel, *(const struct int8_args *)args, grid);
    else
        stream_launch((void *)config->hStream, kernel, args, grid);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **args,
                          void **extra) {
    for (; state->holds_launches; usleep(1000))
        state->is_holding = true;
    CALL(true, launch((const struct kernel *)function, args[0], config));
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = error == CUDA_ERROR_LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
