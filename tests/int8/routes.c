/* routes SCENARIO: what the int8 family launches for large calls, and where the cost formula sends
 * them. `gains` prints the table of docs/int8.md. */
#include <math.h>

#include "src/level3/work.h"
#include "src/operations/operations.h"
#include "tests/kernels/calls.h"
#include "tests/kernels/machines.h"
#include "tests/support/check.h"
#include "tests/support/gemm_of.h"
#include "tests/support/random.h"

/* The queue takes the place of the library's, and only counts. */
struct queue {
    int64_t submitted[STREAM_COUNT];
    double int8_flops, native_flops, results, converted;
};

static double entries_of(const struct multiply_args *args) {
    double rows = args->rows, cols = args->cols, order = smaller(rows, cols);
    return rows * cols - (is_triangular(args->mask) ? order * order / 2 : 0);
}

void queue_submit(struct queue *queue, const struct step *step) {
    queue->submitted[step->stream]++;
    if (!runs_kernels(step->stream))
        return;
    const struct multiply_args *product = (const void *)step->launch.args;
    const struct convert_args *conversion = (const void *)step->launch.args;
    switch (step->launch.kernel) {
    case KERNEL_int8_convert:
        queue->converted += (double)step->launch.grid[0] * PACK_ROWS * conversion->depth;
        break;
    case KERNEL_int8_prove:
        queue->int8_flops += 2 * entries_of(product) * product->depth;
        queue->results += entries_of(product);
        break;
    case KERNEL_multiply_d:
    case KERNEL_multiply_small_d:
    case KERNEL_update_d:
    case KERNEL_update_small_d:
        queue->native_flops += 2 * entries_of(product) * product->depth;
        break;
    default:
        break;
    }
}

/* clang-format off */
int64_t queue_submitted(const struct queue *queue, enum stream stream) { return queue->submitted[stream]; }
struct workspace queue_workspace(const struct queue *queue) { return (struct workspace){MIB}; }
void queue_stop(struct queue *queue) {}
void queue_will_write(struct queue *queue, const void *data, int64_t bytes) {}
bool queue_wait(struct queue *queue, enum stream stream, int64_t count) { return true; }
/* clang-format on */

static const struct cpu_speed sixteen_cores = {16 * 80e9, 16, 16};

static struct gpu_speed speed_with(enum machine_id id, enum family_id family) {
    struct gpu_speed speed = rate_gpu(&machines[id].facts, family);
    speed.sharers = 1;
    return speed;
}

struct survey {
    int64_t memory;
    struct queue queue;
    double gain[2];         /* over the CPU, without and with INT8 */
    double assumed_seconds; /* of the multiplies, by the cost formula */
};

/* The formula with nothing in it but the kernels that fill the GPU. */
static struct cost cost_of_kernels(int64_t memory) {
    static const struct rates none;
    static struct gpu_speed gpu;
    gpu = speed_with(RTX_4090, FAMILY_INT8);
    gpu.link = INFINITY;
    gpu.fp32_peak *= 2.0 / gpu.fp64_ratio; /* the same FP64 rate, but panels add no time */
    gpu.fp64_ratio = 2;
    return (struct cost){&sixteen_cores, &gpu, memory, &none};
}

static double counted_seconds(const struct queue *counts, double flops) {
    double edge = counts->int8_flops / counts->converted;
    struct cost cost = cost_of_kernels(INT64_MAX);
    add_gpu_work(&cost,
                 &(struct gpu_work){
                     TYPE_D, .flops = counts->int8_flops,
                     .multiplies = {1, edge, edge, counts->int8_flops / 2 / counts->results}});
    add_gpu_work(&cost, &(struct gpu_work){TYPE_D, .flops = larger(counts->native_flops,
                                                                   flops - counts->int8_flops)});
    return cost.alone;
}

static void survey_task(struct task *task, void *context) {
    struct survey *survey = context;
    for (int int8 = 0; int8 < 2; int8++) {
        struct gpu_speed gpu = speed_with(RTX_4090, int8 ? FAMILY_INT8 : FAMILY_PORTABLE);
        struct cost cost = cost_on(&sixteen_cores, &gpu, survey->memory);
        task->work(task, &cost);
        survey->gain[int8] = cost.cpu_seconds / gpu_seconds(&cost);
    }
    struct cost kernels = cost_of_kernels(survey->memory);
    task->work(task, &kernels);
    survey->assumed_seconds = kernels.alone;
    CHECK((task = task_made_whole(task)));
    int64_t bytes = task->kind->plan(
        task, (struct gpu_capacity){&int8_family, machines[RTX_4090].facts.multiprocessors,
                                    survey->memory});
    CHECK(bytes > 0 && bytes <= survey->memory);
    CHECK(task->kind->run(task, &survey->queue) == REASON_NONE);
}

static struct survey survey_of(int operation, int64_t n, int64_t memory) {
    struct survey survey = {memory};
    visit_task((struct sized_call){operation, TYPE_D, n, n, n}, survey_task, &survey);
    return survey;
}

/* The cost formula takes no more for granted than is launched. */
static void gains(void) {
    static const int operations[] = {GEMM,         SYRK,         TRSM,         LAPACK_GETRF,
                                     LAPACK_POTRF, LAPACK_GETRS, LAPACK_GETRI, LAPACK_GEQRF,
                                     LAPACK_SYEVD, LAPACK_GESDD};
    puts("| Call | GFLOP | On INT8 | In FP64 multiplies | Mean depth | Gain without | Gain with |");
    for (int i = 0; i < COUNT(operations); i++) {
        for (int64_t n = 4096; n <= 8192; n *= 2) {
            struct sized_call call = {operations[i], TYPE_D, n, n, n};
            struct survey survey = survey_of(call.operation, n, 12288 * MIB);
            const struct queue *counts = &survey.queue;
            printf("| %s | %.0f | %.0f | %.1f | %.0f | %.1f | %.1f |\n", call_name(call),
                   call_flops(call) / 1e9, counts->int8_flops / 1e9, counts->native_flops / 1e9,
                   counts->int8_flops / 2 / counts->results, survey.gain[0], survey.gain[1]);
            CHECK(counts->native_flops < 0.05 * counts->int8_flops);
            CHECK(survey.assumed_seconds >= 0.95 * counted_seconds(counts, call_flops(call)));
            if (call.operation == LAPACK_SYEVD || call.operation == LAPACK_GESDD)
                continue; /* their reductions keep more in FP64 */
            CHECK(counts->int8_flops >= (1 - 512.0 / (double)n) * call_flops(call));
            CHECK(call.operation == TRSM ||
                  counts->int8_flops / counts->converted >= (double)n / 14);
        }
    }
    CHECK(survey_of(GEMM, 8192, 12288 * MIB).gain[1] >= 8);
}

/* Shallower ones would spend their time on the residues. */
static void factorisations_have_deep_updates(void) {
    for (int i = 0; i < 2; i++) {
        struct queue counts = survey_of(i ? LAPACK_POTRF : LAPACK_GETRF, 8192, 4096 * MIB).queue;
        CHECK(counts.int8_flops / 2 / counts.results > 400);
    }
}

static void operands_are_converted_once(void) {
    CHECK(survey_of(GEMM, 8192, 4096 * MIB).queue.converted == 2.0 * 8192 * 8192);
}

static void middling_products_take_int8(void) {
    for (int64_t n = 640; n < 3000; n += n / 3) {
        struct queue counts = survey_of(GEMM, n, 4096 * MIB).queue;
        CHECK(counts.native_flops < 0.1 * counts.int8_flops);
    }
}

/* Half of an 8 GiB card, and far less. */
static void small_memories_suffice(void) {
    for (int64_t memory = 4096 * MIB; memory >= 256 * MIB; memory /= 4) {
        struct queue product = survey_of(GEMM, 16384, memory).queue;
        struct queue factors = survey_of(LAPACK_GETRF, 8192, memory).queue;
        CHECK(product.native_flops < 0.05 * product.int8_flops);
        CHECK(factors.native_flops < 0.05 * factors.int8_flops);
    }
}

/* The rates are those of NVIDIA's datasheets, without sparsity. */
static void ratings(void) {
    static const double peaks[MACHINE_COUNT] = {
        [T4] = 130e12,         [A10] = 250e12, [L40S] = 733e12,
        [RTX_4090] = 660.6e12, [H20] = 296e12, [RTX_PRO_6000] = 1007.6e12};
    for (enum machine_id id = 0; id < MACHINE_COUNT; id++) {
        struct gpu_speed gpu = speed_with(id, FAMILY_INT8);
        CHECK(gpu.family == &int8_family);
        CHECK((speed_of(&machines[id]).family == &int8_family) == (peaks[id] > 0));
        CHECK(peaks[id] == 0 || fabs(gpu.int8_peak / peaks[id] - 1) < 0.07);
    }
    struct gpu_facts facts = machines[T4].facts;
    facts.name = "NVIDIA GeForce GTX 1660";
    CHECK(rate_gpu(&facts, FAMILY_HOPPER).family == &portable_family);
    facts.name = "NVIDIA T400";
    CHECK(rate_gpu(&facts, FAMILY_HOPPER).family == &portable_family);
}

enum input { ORDINARY, GRADED_DEPTH, IDENTITY, INDICATORS, WITH_NANS };

static double element_of(enum input input, int side, int64_t row, int64_t depth,
                         struct random *random) {
    double x = random_real(random) / 3;
    switch (input) {
    case GRADED_DEPTH:
        return ldexp(x, (int)(side == LEFT ? depth : -depth) / 32);
    case IDENTITY:
        return side == LEFT ? row == depth : x;
    case INDICATORS:
        return x > 0.32;
    case WITH_NANS:
        return depth == 9 ? NAN : x;
    default:
        return x;
    }
}

/* On a T4, whose FP64 is slower than the host's. */
static bool goes_to_gpu(enum input input) {
    enum { ORDER = 2048 };
    static double operands[2][ORDER * ORDER];
    static const struct cpu_speed four_cores = {4 * 80e9, 4, 4};
    struct product_group group = gemm_of(TYPE_D, ORDER, ORDER, ORDER);
    struct random random = {1};
    for (int side = LEFT; side <= RIGHT; side++) {
        struct matrix *x = &group.shape.operand[0][side];
        *x = transposed(host_matrix(TYPE_D, operands[side], ORDER, ORDER, ORDER));
        for (int64_t row = 0; row < ORDER; row++)
            for (int64_t depth = 0; depth < ORDER; depth++)
                *(double *)element_at(*x, row, depth) =
                    element_of(input, side, row, depth, &random);
    }
    struct gpu_speed gpu = speed_with(T4, FAMILY_INT8);
    struct cost cost = cost_on(&four_cores, &gpu, 4096 * MIB);
    add_batch(&cost, &(struct product_batch){&group, 1});
    return gpu_is_faster(&cost);
}

static void unprovable_input_stays_on_the_cpu(void) {
    CHECK(goes_to_gpu(ORDINARY) && goes_to_gpu(INDICATORS));
    CHECK(!goes_to_gpu(GRADED_DEPTH) && !goes_to_gpu(IDENTITY) && !goes_to_gpu(WITH_NANS));
}

/* A has a large diagonal, and its elements fall by this many bits with each step from it. */
static bool counts_on_int8(enum lapack_operation operation, bool lower, double decay) {
    enum { ORDER = 4096 };
    static double a[ORDER][ORDER];
    struct lapack_call call = {operation, TYPE_D,       ORDER,         ORDER,
                               .a = a,    .lda = ORDER, .lower = lower};
    struct random random = {1};
    for (int j = 0; j < ORDER; j++) {
        for (int i = 0; i < ORDER; i++) {
            bool is_stored = !lapack_takes(&call, ARG_UPLO) || lower == (i > j);
            double element = ldexp(random_real(&random) / 3, (int)(-decay * abs(i - j)));
            a[j][i] = i == j ? ORDER : is_stored ? element : NAN;
        }
    }
    struct gpu_speed gpu = speed_with(RTX_4090, FAMILY_INT8);
    struct cost cost = cost_on(&sixteen_cores, &gpu, 4096 * MIB), native = cost;
    struct gpu_speed without = speed_with(RTX_4090, FAMILY_PORTABLE);
    native.gpu = &without;
    add_lapack(&cost, &call);
    add_lapack(&native, &call);
    return gpu_seconds(&cost) < gpu_seconds(&native);
}

static void decaying_matrices_are_priced_in_fp64(void) {
    static const enum lapack_operation operations[] = {LAPACK_GETRF, LAPACK_POTRF, LAPACK_POTRF,
                                                       LAPACK_SYEVD};
    for (int i = 0; i < COUNT(operations); i++)
        CHECK(counts_on_int8(operations[i], i % 2, 0) &&
              !counts_on_int8(operations[i], i % 2, 0.05));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(gains),
                                                SCENARIO(factorisations_have_deep_updates),
                                                SCENARIO(operands_are_converted_once),
                                                SCENARIO(middling_products_take_int8),
                                                SCENARIO(small_memories_suffice),
                                                SCENARIO(ratings),
                                                SCENARIO(unprovable_input_stays_on_the_cpu),
                                                SCENARIO(decaying_matrices_are_priced_in_fp64)};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
