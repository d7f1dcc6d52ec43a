#include "cost.h"

#include <math.h>

/* Fitted to bench/routing.py on Xeon hosts with an H100 and with an H200. */
#define START_SECONDS 30e-6
#define MEMBER_SECONDS 15e-6 /* driver calls for each member of a batch, or each slab */
#define WAKE_SECONDS 30e-6   /* until the copy threads are all at work, and borrowed ones back */
#define SOLVE_SECONDS 30e-6  /* for each SOLVE_ORDER unknowns, one after another */
#define ISSUE_SECONDS 30e-6  /* of the agent, for the shortest call */
#define HOST_MEMORY_RATE 70e9

/* The CPU's side is that of the fastest host, with its caches warm. */
static const struct library {
    double efficiency;
    double write_rate; /* bytes a second, of one thread */

    /* Threads that share only C number at most the root of its area over this. */
    double thread_area, syrk_thread_area;
} mkl = {0.85, 19e9}, openblas = {0.72, 9e9, 40, 1100};

#define READ_RATE 12e9
#define SOLVE_EFFICIENCY 0.85  /* of a product's */
#define CORE_CACHE_BYTES 1.5e6 /* these move twice as fast */
#define SERIAL_SHARE 0.015     /* each further thread adds a little less arithmetic */
#define JOIN_SECONDS 1.4e-6    /* and must be started and waited for */

/* Two activities that run at once, but not at the two ends of a call. */
static double overlapped(double a, double b) {
    return larger(a, b) + smaller(a, b) / 2;
}

struct traffic {
    double up, down;
};

/* `repeats[side]` is how often that side's operand is read. */
static struct traffic traffic_of(const struct product *product, const int64_t repeats[2]) {
    struct traffic bytes = {0, (double)product->size[LEFT] * (double)product->size[RIGHT] *
                                   (double)output_transfer_size(&product->c)};
    for (int side = LEFT; side <= RIGHT; side++)
        bytes.up += (double)product->size[side] * (double)product->depth * (double)repeats[side] *
                    (side == product_triangle(product) ? 0.5 : 1);
    bytes.up *= (double)(type_sizes[product->c.type].input * product->terms);
    if (product->mirrored && repeats[LEFT] == 1)
        bytes.up /= 2;
    if (product->c.part != PART_ALL)
        bytes.down /= 2;
    return bytes;
}

/* OpenBLAS does not share out the depth. */
static double threads_at_work(const struct product *product, const struct library *library,
                              int threads) {
    double area = (double)product->size[LEFT] * (double)product->size[RIGHT];
    double each = product->c.part == PART_ALL || product->terms == 2
                      ? library->thread_area
                      : 2 * library->syrk_thread_area;
    int used = threads;
    while (used > 1 && each * (used - 1) * (used - 1) >= area)
        used--;
    return used;
}

static double cpu_seconds(const struct product *product, const struct cpu_speed *cpu) {
    const struct library *library = cpu->is_openblas ? &openblas : &mkl;
    struct traffic bytes = traffic_of(product, (int64_t[]){1, 1});
    double used = threads_at_work(product, library, cpu->threads);
    double rate = cpu_peak(cpu, product->c.type) / cpu->threads * library->efficiency *
                  (product->solve ? SOLVE_EFFICIENCY : 1);
    double cached = smaller(1, CORE_CACHE_BYTES * used / (bytes.up + bytes.down));
    double memory = (bytes.up / READ_RATE + bytes.down / library->write_rate) * (1 - cached / 2);
    double arithmetic = product_flops(product) / rate * (1 + SERIAL_SHARE * smaller(used - 1, 15));
    double work = (arithmetic + memory) / used;
    return work + smaller(JOIN_SECONDS * smaller(cpu->threads - 1, 15), work);
}

double model_cpu_seconds(const struct product_batch *batch, const struct cpu_speed *cpu) {
    double seconds = 0;
    for (const struct product_group *group = batch->groups; group < batch->groups + batch->count;
         group++)
        if (!product_is_empty(&group->shape))
            seconds += cpu_seconds(&group->shape, cpu) * (double)group->members;
    return seconds;
}

/* The kernels work on whole tiles, however little of one is used. */
static double kernel_seconds(const struct product *product, const struct gpu_capacity *capacity,
                             const struct gpu_speed *gpu) {
    const struct multiply_shape *shape = capacity_shape(capacity, product->c.type);
    struct product padded = *product;
    for (int side = LEFT; side <= RIGHT; side++)
        padded.size[side] = round_up(product->size[side], shape->tile[side]);
    padded.depth = round_up(product->depth, PACK_DEPTH);
    return product_flops(&padded) / multiply_rate(gpu, product->c.type);
}

/* How long a call takes alone, and how long it keeps other callers from the parts they share. */
struct cost {
    double alone, shared;
};

static struct cost gpu_cost(const struct product *product, const struct cpu_speed *cpu,
                            const struct gpu_speed *gpu, const struct gpu_capacity *capacity) {
    struct plan plan;
    if (!plan_product(product, capacity, &plan))
        return (struct cost){INFINITY, INFINITY};
    int64_t repeats[2] = {ceil_div(product->size[RIGHT], plan.block[RIGHT]),
                          ceil_div(product->size[LEFT], plan.block[LEFT])};
    struct traffic bytes = traffic_of(product, repeats);
    double passes = (double)repeats[LEFT] * (double)repeats[RIGHT] *
                    (double)ceil_div(product->depth, plan.slab);

    double copies = (bytes.up + bytes.down) / (THREAD_COPY_RATE * cpu->copy_threads);
    double link = overlapped(bytes.up, bytes.down) / gpu->link;
    double kernels = kernel_seconds(product, capacity, gpu);
    if (product->solve)
        kernels += SOLVE_SECONDS * (double)ceil_div(product->depth, SOLVE_ORDER) *
                   (double)repeats[product_triangle(product)];

    /* The copies do overlap with the link, but both wait for the same memory. */
    double issuing = passes * MEMBER_SECONDS, memory = (bytes.up + bytes.down) / HOST_MEMORY_RATE;
    return (struct cost){overlapped(copies + link, kernels) + issuing,
                         larger(larger(memory, link), kernels) + issuing};
}

double model_gpu_seconds(const struct product_batch *batch, const struct cpu_speed *cpu,
                         const struct gpu_speed *gpu, int64_t memory) {
    struct gpu_capacity capacity = task_capacity(cpu, gpu, memory);
    struct cost total = {START_SECONDS + (cpu->copy_threads > 1 ? WAKE_SECONDS : 0), ISSUE_SECONDS};
    for (const struct product_group *group = batch->groups; group < batch->groups + batch->count;
         group++) {
        if (product_is_empty(&group->shape) || group->members == 0)
            continue;
        struct cost cost = gpu_cost(&group->shape, cpu, gpu, &capacity);
        total.alone += cost.alone * (double)group->members;
        total.shared += cost.shared * (double)group->members;
    }
    return larger(total.alone, total.shared * gpu->sharers);
}
