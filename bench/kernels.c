/* Our kernels beside cuBLAS on resident random data. Each result is compared with cuBLAS's. */
#include <cublas_v2.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/half.h"
#include "src/base/report.h"
#include "src/gpu/gpu.h"
#include "src/level3/steps.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum { ROUNDS = 3, MOST_SHAPES = 512, SAMPLE = 1 << 24 };
#define MATRIX_BYTES (2048 * MIB)

enum { BUFFER_A, BUFFER_B, BUFFER_OURS, BUFFER_THEIRS, BUFFER_WORK };

static struct device *device;
static struct gpu_capacity capacity;
static cublasHandle_t cublas;
static enum element_type type;

struct shape {
    int m, n, k;
    bool transposed[2]; /* as gemm's arguments */
};

static struct launch launches[3]; /* pack A, pack B, multiply */
static struct shape current;

static device_address buffer(int which) {
    return device->memory + COUNTER_BYTES + which * MATRIX_BYTES;
}

static CUstream stream(void) {
    return device->streams[STREAM_RUN];
}

static void fill_operands(void) {
    struct random random = {1};
    int64_t size = type_sizes[type].input, count = SAMPLE - 24; /* so that columns do not repeat */
    char *values = malloc((size_t)(count * size));
    for (int64_t i = 0; i < count; i++) {
        double x = random_real(&random);
        if (type == TYPE_D)
            ((double *)values)[i] = x;
        else if (type == TYPE_S)
            ((float *)values)[i] = (float)x;
        else
            half_narrow(values + 2 * i, &(float){(float)x}, 1);
    }
    for (int64_t at = 0; at < 2 * MATRIX_BYTES; at += count * size)
        CHECK(!driver.cuMemcpyHtoDAsync(buffer(BUFFER_A) + at, values, (size_t)(count * size),
                                        stream()));
    CHECK(!driver.cuStreamSynchronize(stream()));
    free(values);
}

static int leading_dimension(int side) {
    int rows = side == LEFT ? current.m : current.n;
    return (int)round_up(current.transposed[side] != (side == RIGHT) ? current.k : rows,
                         OUTPUT_RUN);
}

static struct product product_of(struct shape shape) {
    return (struct product){.size = {shape.m, shape.n},
                            .depth = shape.k,
                            .terms = 1,
                            .operand = {{{.transposed = shape.transposed[LEFT]},
                                         {.transposed = !shape.transposed[RIGHT]}}},
                            .alpha = {1, 0},
                            .c = {.type = type}};
}

static void keep_launch(void *count, const struct product *product, const struct step *step) {
    (void)product;
    launches[(*(int *)count)++] = step->launch;
}

/* The launches that the pipeline would make if the whole product were one strip. */
static void prepare(struct shape shape) {
    struct product product = product_of(current = shape);
    struct plan plan;
    int count = 0;
    CHECK((max64(shape.m, shape.n) * type_sizes[type].input) * shape.k <= MATRIX_BYTES);
    CHECK(plan_product(&product, &capacity, &plan));
    plan.slab = round_up(shape.k, CUT_UNIT);
    struct writer writer = {&product,
                            &plan,
                            &capacity,
                            &plan.layout,
                            {keep_launch, &count},
                            .block = {{0, shape.m}, {0, shape.n}},
                            .slab = {0, shape.k}};
    writer.counters = device->memory;
    writer.base[REGION_LEFT] = buffer(BUFFER_WORK);
    writer.base[REGION_RIGHT] = buffer(BUFFER_WORK + 1);
    writer.base[REGION_PARTIAL] = buffer(BUFFER_WORK + 2);
    for (int side = LEFT; side <= RIGHT; side++)
        pack(&writer,
             (struct raw_matrix){buffer(BUFFER_A + side), leading_dimension(side),
                                 (int)product.size[side], shape.k,
                                 product.operand[0][side].transposed},
             side, 0, 0, 0);
    struct device_matrix d = {buffer(BUFFER_OURS),
                              round_up(shape.m, OUTPUT_RUN),
                              type_sizes[type].output,
                              {writer.block[LEFT], writer.block[RIGHT]}};
    multiply(&writer, &d, writer.slab, false, true);
}

static void run(struct launch *launch) {
    CHECK(!device_launch(device, launch, stream()));
}

static void run_packs(void) {
    run(&launches[LEFT]);
    run(&launches[RIGHT]);
}

static void run_multiply(void) {
    run(&launches[2]);
}

static void run_all(void) {
    run_packs();
    run_multiply();
}

static void run_cublas(void) {
    cudaDataType data = type == TYPE_D ? CUDA_R_64F : type == TYPE_S ? CUDA_R_32F : CUDA_R_16F;
    double wide[] = {1, 0};
    float narrow[] = {1, 0};
    CHECK(!cublasGemmEx(
        cublas, current.transposed[LEFT], current.transposed[RIGHT], current.m, current.n,
        current.k, type == TYPE_D ? (void *)wide : narrow, (void *)buffer(BUFFER_A), data,
        leading_dimension(LEFT), (void *)buffer(BUFFER_B), data, leading_dimension(RIGHT),
        type == TYPE_D ? (void *)&wide[1] : &narrow[1], (void *)buffer(BUFFER_THEIRS), data,
        (int)round_up(current.m, OUTPUT_RUN),
        type == TYPE_D ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

static double seconds_each(void (*work)(void), int repeats) {
    int64_t started = report_clock();
    for (int i = 0; i < repeats; i++)
        work();
    CHECK(!driver.cuStreamSynchronize(stream()));
    return (double)(report_clock() - started) * 1e-9 / repeats;
}

static double value_at(const char *values, int64_t index) {
    float widened;
    if (type != TYPE_H)
        return type == TYPE_D ? ((const double *)values)[index] : ((const float *)values)[index];
    half_widen(&widened, values + 2 * index, 1);
    return widened;
}

/* Every 37th entry, which is hundreds in every tile. */
static void compare_results(void) {
    int64_t ld = round_up(current.m, OUTPUT_RUN), bytes = ld * current.n * type_sizes[type].output;
    char *ours = device->pinned, *theirs = ours + PINNED_RING_BYTES;
    double tolerance = (type == TYPE_D ? 1e-13 : type == TYPE_S ? 3e-5 : 4e-3);
    for (int64_t done = 0; done < bytes; done += PINNED_RING_BYTES) {
        int64_t part = min64(PINNED_RING_BYTES, bytes - done), size = type_sizes[type].output;
        CHECK(!driver.cuMemcpyDtoHAsync(ours, buffer(BUFFER_OURS) + done, (size_t)part, stream()));
        CHECK(!driver.cuMemcpyDtoHAsync(theirs, buffer(BUFFER_THEIRS) + done, (size_t)part,
                                        stream()));
        CHECK(!driver.cuStreamSynchronize(stream()));
        for (int64_t i = 0; i < part / size; i += 37)
            CHECK((done / size + i) % ld >= current.m ||
                  fabs(value_at(ours, i) - value_at(theirs, i)) <=
                      tolerance * (sqrt(current.k) + fabs(value_at(theirs, i))));
    }
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

struct times {
    double ours, theirs;
};

/* The two take turns, so that they meet the same clocks and power limit. */
static struct times measure(struct shape shape, void (*ours)(void), double batch_seconds) {
    prepare(shape);
    run_all();
    run_cublas();
    CHECK(!driver.cuStreamSynchronize(stream()));
    int repeats = 1 + (int)(batch_seconds / seconds_each(run_cublas, 1));
    double samples[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        samples[0][round] = seconds_each(ours, repeats);
        samples[1][round] = seconds_each(run_cublas, repeats);
    }
    compare_results();
    for (int who = 0; who < 2; who++)
        qsort(samples[who], ROUNDS, sizeof(double), by_value);
    return (struct times){samples[0][ROUNDS / 2], samples[1][ROUNDS / 2]};
}

static char letter(void) {
    return "sdczh"[type];
}

/* hgemm is timed on the layout that the pipeline gives it, the others with their packing. */
static void report_whole(struct shape shape) {
    struct times times = measure(shape, type == TYPE_H ? run_multiply : run_all, 0.15);
    double packing = seconds_each(run_packs, 5);
    double teraflops = 2e-12 * shape.m * shape.n * shape.k;
    printf("| %c %d, %d, %d, %c%c | %.1f | %.1f | %.0f%% | %.2f |\n", letter(), shape.m, shape.n,
           shape.k, "NT"[shape.transposed[LEFT]], "NT"[shape.transposed[RIGHT]],
           teraflops / times.ours, teraflops / times.theirs, 100 * times.theirs / times.ours,
           packing * 1e3);
}

struct census {
    struct shape whole, shapes[MOST_SHAPES];
    int counts[MOST_SHAPES], size;
};

static void count_multiply(void *context, const struct product *product, const struct step *step) {
    struct census *census = context;
    const struct multiply_args *args = &step->launch.args.multiply;
    if (step->stream != STREAM_RUN || step->launch.kernel == type_kernels[product->c.type].pack)
        return;
    int i = 0;
    while (i < census->size &&
           (census->shapes[i].m != args->rows || census->shapes[i].n != args->cols ||
            census->shapes[i].k != args->depth))
        i++;
    CHECK(i < MOST_SHAPES);
    census->shapes[i] =
        (struct shape){args->rows,
                       args->cols,
                       args->depth,
                       {census->whole.transposed[LEFT], census->whole.transposed[RIGHT]}};
    census->counts[i]++;
    census->size += i == census->size;
}

/* Every multiply that a whole call launches, each beside cuBLAS on that shape. */
static void report_launched(struct shape whole) {
    struct census census = {whole};
    struct product_group group = {product_of(whole), 1};
    struct product_batch batch = {&group, 1};
    struct layout layout;
    CHECK(plan_batch(&batch, &capacity, &layout));
    schedule_batch(&batch, &capacity, &layout, (struct workspace){0},
                   (struct sink){count_multiply, &census});

    struct times total = {0};
    double worst = INFINITY;
    struct shape slowest = whole;
    for (int i = 0; i < census.size; i++) {
        struct times times = measure(census.shapes[i], run_multiply, 0.002);
        total.ours += census.counts[i] * times.ours;
        total.theirs += census.counts[i] * times.theirs;
        if (times.theirs / times.ours < worst) {
            worst = times.theirs / times.ours;
            slowest = census.shapes[i];
        }
    }
    printf("| %c %d, %d, %d | %d | %.2f | %.0f%% | %.0f%% (%d, %d, %d) |\n", letter(), whole.m,
           whole.n, whole.k, census.size, total.ours * 1e3, 100 * total.theirs / total.ours,
           100 * worst, slowest.m, slowest.n, slowest.k);
}

static void report_type(void) {
    fill_operands();
    puts("\n| m, n, k | gpublas TFLOP/s | cuBLAS TFLOP/s | Ratio | Packing ms |\n"
         "|---|---|---|---|---|");
    for (int n = 4096; n <= 8192; n *= 2)
        for (int ops = 0; ops < 4; ops++)
            report_whole((struct shape){n, n, n, {ops / 2, ops % 2}});
    report_whole((struct shape){4097, 4097, 4097});
    report_whole((struct shape){5000, 5000, 5000});
    report_whole((struct shape){7001, 6003, 5005});
    puts("\n| Launches of a call | Shapes | gpublas ms | Ratio, all | Ratio, worst |\n"
         "|---|---|---|---|---|");
    for (int n = type == TYPE_H ? 4096 : 512; n <= 16384; n *= 2)
        report_launched((struct shape){n, n, n});
    if (type == TYPE_H)
        return;
    report_launched((struct shape){8192, 8192, 256, {false, true}});
    report_launched((struct shape){512, 512, 262144, {true, false}});
}

int main(int argc, char **argv) {
    if (gpu_start(true) != REASON_NONE) {
        printf("no GPU: %s\n", gpu_obstacle());
        return 1;
    }
    CHECK(gpu_acquire(&device) == REASON_NONE);
    capacity = model_capacity(&gpu_description()->speed, INT64_MAX);
    CHECK(!device_reserve(device, COUNTER_BYTES + (BUFFER_WORK + 3) * MATRIX_BYTES, INT64_MAX));
    CHECK(!cublasCreate(&cublas) && !cublasSetStream(cublas, stream()));
    CHECK(!cublasSetMathMode(cublas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    setlinebuf(stdout);
    printf("%s, %s kernels\n", gpu_description()->name, capacity.family->name);
    for (type = TYPE_S; type <= TYPE_H; type++)
        if (type_sizes[type].parts == 1 && (argc == 1 || strchr(argv[1], letter())))
            report_type();
    gpu_release(CUDA_SUCCESS);
    return 0;
}
