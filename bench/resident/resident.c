#include "resident.h"

#include <cuda.h>
#include <math.h>

#include "src/agent/images.h"
#include "src/agent/launch_config.h"
#include "src/agent/rating.h"
#include "src/base/half.h"
#include "src/base/thread.h"
#include "tests/support/random.h"

enum { ROUNDS = 3, SAMPLE = 1 << 22, COLUMN_STEP = 37 };

struct gpu_capacity capacity;
struct matrix_stream run, urgent;
cublasHandle_t cublas;
enum element_type measured_type;

struct queue {
    struct workspace workspace;
    CUstream streams[STREAM_COUNT];
    int64_t submitted[STREAM_COUNT];
    CUfunction kernels[KERNEL_COUNT];
};

static int capability;

struct workspace queue_workspace(const struct queue *queue) {
    return queue->workspace;
}

/* Only kernels, on streams that do not wait for each other. */
void queue_submit(struct queue *queue, const struct step *step) {
    struct launch launch = step->launch;
    CUlaunchAttribute attribute;
    CUlaunchConfig config = launch_config(&launch, kernel_shape(launch.kernel, capacity.family->id),
                                          capability, queue->streams[step->stream], &attribute);
    CHECK(!cuLaunchKernelEx(&config, queue->kernels[launch.kernel], (void *[]){launch.args}, NULL));
    queue->submitted[step->stream]++;
}

int64_t queue_submitted(const struct queue *queue, enum stream stream) {
    return queue->submitted[stream];
}

bool queue_wait(struct queue *queue, enum stream stream, int64_t count) {
    CHECK(!count || !cuStreamSynchronize(queue->streams[stream]));
    return true;
}

static void load_kernels(struct queue *queue, const void *image) {
    CUmodule module;
    CHECK(!cuModuleLoadData(&module, image));
    for (enum kernel id = 0; id < KERNEL_COUNT; id++) {
        const struct launch_shape *shape = kernel_shape(id, capacity.family->id);
        CUfunction kernel;
        if (!shape || cuModuleGetFunction(&kernel, module, kernel_table[id].name))
            continue;
        CHECK(!cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  shared_bytes_on(capability, shape)));
        if (capacity.family == &hopper_family)
            CHECK(!cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                      1));
        queue->kernels[id] = kernel;
    }
}

static int attribute(CUdevice_attribute which) {
    int value;
    CHECK(!cuDeviceGetAttribute(&value, which, 0));
    return value;
}

void open_gpu(void) {
    static struct queue queue;
    CUcontext context;
    char name[100];
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
    CHECK(!cuDeviceGetName(name, sizeof name, 0));
    struct gpu_facts facts = {
        name,
        10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .fp64_ratio = attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
        .pci_folder = ""};
    capability = facts.capability;
    static const enum family_id best[] = {[KERNELS_AUTO] = FAMILY_HOPPER,
                                          [KERNELS_PORTABLE] = FAMILY_TENSOR,
                                          [KERNELS_FMA] = FAMILY_PORTABLE,
                                          [KERNELS_INT8] = FAMILY_INT8};
    struct gpu_speed speed = rate_gpu(&facts, best[settings()->kernels]);
    capacity = (struct gpu_capacity){speed.family, speed.multiprocessors, INT64_MAX};
    load_kernels(&queue, family_image(capacity.family->id, IMAGE_MULTIPLY));
    if (has_image(capacity.family->id, IMAGE_INT8))
        load_kernels(&queue, family_image(capacity.family->id, IMAGE_INT8));

    CUdeviceptr memory, counters;
    CHECK(!cuMemAlloc(&memory, BUFFERS * BUFFER_BYTES));
    queue.workspace.memory = memory;
    for (enum stream id = STREAM_RUN; id <= STREAM_URGENT; id++) {
        CHECK(!cuMemAlloc(&counters, STREAM_COUNTERS * sizeof(uint32_t)));
        CHECK(!cuMemsetD32(counters, 0, STREAM_COUNTERS) && !cuCtxSynchronize());
        queue.workspace.counters[id] = counters;
        CHECK(!cuStreamCreateWithPriority(&queue.streams[id], CU_STREAM_NON_BLOCKING,
                                          id == STREAM_URGENT ? -100 : 0));
    }
    run = matrix_stream(&queue, STREAM_RUN, &capacity, (struct scratch){0});
    urgent = matrix_stream(&queue, STREAM_URGENT, &capacity, (struct scratch){0});

    CHECK(!cublasCreate(&cublas) && !cublasSetStream(cublas, queue.streams[STREAM_RUN]));
    CHECK(!cublasSetMathMode(cublas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    printf("%s, %s kernels\n", name, capacity.family->name);
}

device_address buffer(enum buffer which) {
    return run.queue->workspace.memory + which * BUFFER_BYTES;
}

static int64_t real_bytes(void) {
    return element_bytes(measured_type) / type_sizes[measured_type].parts;
}

void fill_with_random(enum buffer which) {
    struct random random = {1};
    int64_t count = SAMPLE - 24, bytes = count * real_bytes(); /* so that columns do not repeat */
    char *values = malloc((size_t)bytes);
    for (int64_t i = 0; i < count; i++) {
        double x = random_real(&random);
        if (real_bytes() == sizeof(double))
            ((double *)values)[i] = x;
        else if (real_bytes() == sizeof(float))
            ((float *)values)[i] = (float)x;
        else
            half_narrow(values + 2 * i, &(float){(float)x}, 1);
    }
    CHECK(!cuCtxSynchronize() && !cuMemcpyHtoD(buffer(which), values, (size_t)bytes));
    for (; bytes < BUFFER_BYTES; bytes *= 2)
        CHECK(!cuMemcpyDtoD(buffer(which) + bytes, buffer(which),
                            (size_t)min64(bytes, BUFFER_BYTES - bytes)));
    CHECK(!cuCtxSynchronize());
    free(values);
}

struct their_scalar their_scalar(double x) {
    struct their_scalar scalar = {{0}};
    if (real_bytes() == sizeof(double))
        memcpy(scalar.bytes, &x, sizeof x);
    else
        memcpy(scalar.bytes, &(float){(float)x}, sizeof(float));
    return scalar;
}

void their_gemm(double alpha, struct matrix a, struct matrix b, double beta, struct matrix c) {
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F,
                                         CUDA_R_16F};
    CHECK(!cublasGemmEx(cublas, a.transposed, b.transposed, (int)c.rows, (int)c.cols, (int)a.cols,
                        their_scalar(alpha).bytes, (void *)a.address, types[measured_type],
                        (int)a.ld, (void *)b.address, types[measured_type], (int)b.ld,
                        their_scalar(beta).bytes, (void *)c.address, types[measured_type],
                        (int)c.ld,
                        real_bytes() == sizeof(double) ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                        CUBLAS_GEMM_DEFAULT));
}

static double value_at(const char *values, int64_t index) {
    float widened;
    if (measured_type != TYPE_H)
        return real_bytes() == sizeof(double) ? ((const double *)values)[index]
                                              : ((const float *)values)[index];
    half_widen(&widened, values + 2 * index, 1);
    return widened;
}

static char *fetch_columns(struct matrix a) {
    size_t width = (size_t)(a.rows * element_bytes(measured_type)),
           count = ceil_div(a.cols, COLUMN_STEP);
    char *values = malloc(width * count);
    CHECK(!cuCtxSynchronize());
    CHECK(
        !cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                     .srcDevice = a.address,
                                     .srcPitch = COLUMN_STEP * a.ld * element_bytes(measured_type),
                                     .dstMemoryType = CU_MEMORYTYPE_HOST,
                                     .dstHost = values,
                                     .dstPitch = width,
                                     .WidthInBytes = width,
                                     .Height = count}));
    return values;
}

void compare(struct matrix ours, struct matrix theirs, int64_t depth) {
    char *x = fetch_columns(ours), *y = fetch_columns(theirs);
    double tolerance = real_bytes() == sizeof(double) ? 1e-13
                       : measured_type == TYPE_H      ? 4e-3
                                                      : 3e-5;
    double typical = sqrt((double)depth);
    for (int64_t i = 0;
         i < ours.rows * type_sizes[measured_type].parts * ceil_div(ours.cols, COLUMN_STEP); i++)
        CHECK(fabs(value_at(x, i) - value_at(y, i)) <=
              tolerance * (typical + fabs(value_at(y, i))));
    free(x);
    free(y);
}

double seconds_each(void (*work)(void), int repeats) {
    CHECK(!cuCtxSynchronize());
    int64_t started = clock_nanoseconds();
    for (int i = 0; i < repeats; i++)
        work();
    CHECK(!cuCtxSynchronize());
    return (double)(clock_nanoseconds() - started) * 1e-9 / repeats;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[count / 2];
}

struct times time_in_turns(void (*ours)(void), void (*theirs)(void), double batch_seconds) {
    int repeats = 1 + (int)(batch_seconds / seconds_each(theirs, 1));
    double samples[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        samples[0][round] = seconds_each(ours, repeats);
        samples[1][round] = seconds_each(theirs, repeats);
    }
    return (struct times){median(samples[0], ROUNDS), median(samples[1], ROUNDS)};
}
