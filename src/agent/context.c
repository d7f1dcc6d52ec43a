#include "context.h"

#include <pthread.h>
#include <unistd.h>

#include "images.h"
#include "launch_config.h"
#include "src/base/thread.h"
#include "survey.h"

/* With less, most calls that are worth a GPU would be cut into pieces or refused. */
#define LEAST_FREE_BYTES (256 * MIB)

static int chosen_index;
static enum family_id best_family;
static struct greeting greeting;
static CUdevice device;

static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
static CUcontext context;
static CUfunction functions[KERNEL_COUNT];

void context_choose(int index, enum family_id best) {
    chosen_index = index;
    best_family = best;
}

/* LD_LIBRARY_PATH may be relative, so chdir comes after the driver is loaded. */
static void start(void) {
    bool usable = driver_start(&greeting.status.obstacle) &&
                  survey_gpus(chosen_index, best_family, &greeting, &device);
    if (chdir("/") != 0)
        usable = obstruct(&greeting.status.obstacle, "the agent cannot enter the root folder");
    greeting.status.reason = usable ? REASON_NONE : REASON_NO_GPU;
}

const struct greeting *context_greeting(void) {
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start);
    return &greeting;
}

const struct launch_shape *context_shape(enum kernel kernel) {
    return (unsigned)kernel < KERNEL_COUNT ? kernel_shape(kernel, greeting.gpu.family) : NULL;
}

CUresult context_launch(struct launch *launch, CUstream stream) {
    const struct launch_shape *shape = context_shape(launch->kernel);
    CUlaunchAttribute attribute;
    CUlaunchConfig config =
        launch_config(launch, shape, greeting.gpu.capability, stream, &attribute);
    return driver.cuLaunchKernelEx(&config, functions[launch->kernel], (void *[]){launch->args},
                                   NULL);
}

/* Resolving every kernel now keeps lazy loading, which can stall streams, out of the calls. */
static CUresult load_kernels(void) {
    CUmodule modules[IMAGE_COUNT];
    for (int image = 0; image < IMAGE_COUNT; image++)
        if (has_image(greeting.gpu.family, image))
            TRY(driver.cuModuleLoadData(&modules[image], family_image(greeting.gpu.family, image)));
    for (enum kernel kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        const struct kernel_row *row = &kernel_table[kernel];
        const struct launch_shape *shape = context_shape(kernel);
        if (!shape)
            continue;
        TRY(driver.cuModuleGetFunction(&functions[kernel], modules[row->image], row->name));
        if (shape->shared_bytes)
            TRY(driver.cuFuncSetAttribute(functions[kernel],
                                          CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          shared_bytes_on(greeting.gpu.capability, shape)));
        if (shape->blocks == BLOCKS_IN_CLUSTER)
            TRY(driver.cuFuncSetAttribute(functions[kernel],
                                          CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    }
    return CUDA_SUCCESS;
}

static CUresult create(void) {
    CUcontext created;
    TRY(driver.cuDevicePrimaryCtxRetain(&created, device));
    CUresult result = driver.cuCtxSetCurrent(created);
    if (result == CUDA_SUCCESS)
        result = load_kernels();
    if (result == CUDA_SUCCESS)
        context = created;
    else
        driver.cuDevicePrimaryCtxRelease(device);
    return result;
}

/* Nothing is put into the default stream, so an error from it is a sticky one of the context. */
void context_check(void) {
    if (driver.cuStreamQuery(NULL) != CUDA_SUCCESS)
        _exit(AGENT_GAVE_UP);
}

static bool context_obstruct(struct obstacle *obstacle, CUresult error) {
    if (error == CUDA_ERROR_OUT_OF_MEMORY)
        return obstruct(obstacle,
                        "GPU %d is full, or host memory cannot be pinned; see what "
                        "nvidia-smi shows on it, and ulimit -l",
                        greeting.gpu.index);
    if (error == CUDA_ERROR_NO_BINARY_FOR_GPU)
        return obstruct(obstacle,
                        "this build has no code for GPU %d (%s); install a binary package, or "
                        "configure --with-cuda-archs=%d",
                        greeting.gpu.index, greeting.gpu.name, greeting.gpu.capability);
    return obstruct(obstacle, "GPU %d (%s) cannot be used (%s); check nvidia-smi",
                    greeting.gpu.index, greeting.gpu.name, driver_error_name(error));
}

bool context_accepts(CUresult result, struct obstacle *obstacle) {
    if (result == CUDA_SUCCESS)
        return true;
    context_check();
    return context_obstruct(obstacle, result);
}

bool context_enter(struct obstacle *obstacle) {
    static CUresult outcome;
    static double next_try;
    pthread_mutex_lock(&creating);
    double started = clock_seconds();
    if (!context && started >= next_try) {
        outcome = create();
        next_try = started + retry_seconds(clock_seconds() - started);
    }
    CUresult result = context ? driver.cuCtxSetCurrent(context) : outcome;
    pthread_mutex_unlock(&creating);
    return result == CUDA_SUCCESS || context_obstruct(obstacle, result);
}

bool context_has_room(int64_t held) {
    size_t free_bytes, total_bytes;
    return context_enter(&(struct obstacle){0}) &&
           driver.cuMemGetInfo(&free_bytes, &total_bytes) == CUDA_SUCCESS &&
           (int64_t)free_bytes + held >= LEAST_FREE_BYTES;
}
