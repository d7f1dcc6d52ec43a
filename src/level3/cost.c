#include "cost.h"

#include <math.h>

/* Fitted to bench/routing.py on Xeon hosts with an H100 and with an H200. */
#define START_SECONDS 50e-6
#define MEMBER_SECONDS 15e-6 /* driver calls for each member of a batch, or each slab */
#define WAKE_SECONDS 90e-6   /* until the agent and the copy threads are all at work */
#define SOLVE_SECONDS 15e-6  /* for each SOLVE_ORDER unknowns, one after another */
#define ISSUE_SECONDS 30e-6  /* of the agent, for the shortest call */
#define HOST_MEMORY_RATE 70e9

/* The CPU's side is that of a fast host. */
static const struct library {
    double efficiency;
    double read_rate, write_rate; /* bytes a second, of one thread */

    /* Each further thread adds a little less arithmetic, and must be started and waited for. */
    double serial_share, join_seconds;

    /* They meet at each block of the depth; but each reads the whole of a triangle. */
    double meeting_seconds;
    bool rereads_triangles;

    /* Threads that share only C number at most the root of its area over this. */
    double thread_area, syrk_thread_area;
} mkl = {0.73, 18e9, 26e9, 0.022, 0.8e-6},
  openblas = {0.92, 8.5e9, 8.1e9, 0.07, 1.4e-6, 0.44e-6, true, 10, 3000};

#define ILL_SHARED_FLOPS 6e9 /* threads lose nothing on those beyond */
#define CORE_CACHE_BYTES 3e6
#define CACHED_SAVING 0.7       /* of their time */
#define SHARED_CACHE_BYTES 20e6 /* the rest take twice as long */

/* A thinner product is a few passes over a matrix, and those read no slower than our copies. */
enum { LEAST_PACKED_SIZE = 16 };

enum { DEPTH_BLOCK = 256, MOST_COUNTED_HELPERS = 15 };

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
    double each = product->c.part == PART_ALL || product->terms == 2 ? library->thread_area
                                                                     : library->syrk_thread_area;
    int used = 1;
    while (used < threads && each * (used + 0.5) * (used + 0.5) < area)
        used++;
    return used;
}

/* Of one thread. */
static double memory_seconds(const struct product *product, const struct library *library,
                             double threads, double helpers) {
    struct traffic bytes = traffic_of(product, (int64_t[]){1, 1});
    double all = bytes.up + bytes.down, depth = (double)product->depth;
    if (product_triangle(product) >= 0 && library->rereads_triangles)
        bytes.up += helpers * depth * depth / 2 * (double)type_sizes[product->c.type].input;
    double packed =
        smaller(1, (double)min64(product->size[LEFT], product->size[RIGHT]) / LEAST_PACKED_SIZE);
    return (bytes.up / library->read_rate + bytes.down / library->write_rate) *
           (1 - CACHED_SAVING * smaller(1, CORE_CACHE_BYTES * threads / all)) *
           (1 + packed * larger(0, 1 - SHARED_CACHE_BYTES / all));
}

static double cpu_seconds(const struct product *product, const struct cpu_speed *cpu) {
    const struct library *library = cpu->is_openblas ? &openblas : &mkl;
    double used = threads_at_work(product, library, cpu->threads);
    double helpers = smaller(used - 1, MOST_COUNTED_HELPERS);
    double rate =
        cpu_peak(cpu, product->c.type) / (cpu->threads << cpu->narrowness) * library->efficiency;
    double flops = product_flops(product);
    double arithmetic =
        (flops + smaller(flops, ILL_SHARED_FLOPS) * library->serial_share * helpers) / rate;
    double work = (arithmetic + memory_seconds(product, library, used, helpers)) / used;
    double meetings = product_triangle(product) < 0 ? (double)product->depth / DEPTH_BLOCK : 0;
    return work + meetings * helpers * library->meeting_seconds +
           smaller(library->join_seconds * smaller(cpu->threads - 1, MOST_COUNTED_HELPERS), work);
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
