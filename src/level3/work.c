#include "work.h"

#include <math.h>

#include "plan.h"
#include "src/base/tuning.h"
#include "src/matrix/provable.h"

/* A thinner product is a few passes over a matrix, which the CPU does not pack. */
enum { LEAST_PACKED_SIZE = 16 };

/* `repeats[side]` is how often that side's operand is read. One read may serve both sides. */
static double reads_per_side(const struct product *product, const int64_t repeats[2]) {
    return product->terms * (product->mirrored && repeats[LEFT] == 1 ? 0.5 : 1);
}

static double operand_bytes(const struct product *product, int side, const int64_t repeats[2]) {
    return (double)product->size[side] * (double)repeats[side] *
           (side == product_triangle(product) ? 0.5 : 1) * (double)product->depth *
           (double)type_sizes[product->c.type].input * reads_per_side(product, repeats);
}

static double input_bytes(const struct product *product, const int64_t repeats[2]) {
    return operand_bytes(product, LEFT, repeats) + operand_bytes(product, RIGHT, repeats);
}

static double output_bytes(const struct product *product) {
    return (double)product->size[LEFT] * (double)product->size[RIGHT] *
           (double)output_transfer_size(&product->c) /
           (part_of(product->c.view) == PART_ALL ? 1 : 2);
}

static void add_on_cpu(struct cost *cost, const struct product *product) {
    double m = (double)product->size[LEFT], n = (double)product->size[RIGHT],
           k = (double)product->depth;
    double bytes = input_bytes(product, (int64_t[]){1, 1}) + output_bytes(product);
    struct cpu_work work = {product->c.type,
                            .flops = product_flops(product),
                            .bytes = bytes,
                            .footprint = bytes,
                            .packed = bytes * smaller(1, smaller(m, n) / LEAST_PACKED_SIZE),
                            .solved = product->solve ? m * n : 0};

    /* OpenBLAS shares out only C, and syrk's in wide strips. Its threads meet at each block of the
     * depth, or else each reads the whole of a triangle. */
    if (cost->cpu->is_openblas) {
        bool is_syrk = part_of(product->c.view) != PART_ALL && product->terms == 1;
        work.threads = larger(m, n) / (is_syrk ? 48 : 4);
        if (product_triangle(product) < 0)
            work.barriers = k / 48 * product->terms;
        else
            work.bytes += smaller(cost->cpu->threads - 1, MOST_COUNTED_HELPERS) * k * k / 2 *
                          (double)type_sizes[work.type].input;
    }
    add_cpu_work(cost, &work);
}

/* No transfer hides a kept operand's packing, the reading of that, or the panels' launches. */
static void read_in_place(struct gpu_work *work, double bytes) {
    work->up -= bytes;
    work->read += 3 * bytes;
    work->launches += 3 * bytes / (double)tuning.largest_panel_bytes;
}

/* A solve converts its unknowns again for each panel of them, adds to each twice, and
 * substitutes in FP64. */
static struct multiplies int8_multiplies(const struct product *product, const struct plan *plan) {
    double size[2] = {(double)min64(plan->block[LEFT], product->size[LEFT]),
                      (double)min64(plan->block[RIGHT], product->size[RIGHT])};
    double depth = (double)min64(plan->slab, product->depth);
    int triangle = product_triangle(product);
    if (product->solve) {
        size[triangle] = 0.75 * (double)plan->panel[triangle];
        return (struct multiplies){larger(0, 1 - 2 * SOLVE_ORDER / depth), size[LEFT], size[RIGHT],
                                   depth / 4};
    }
    double used = triangle >= 0 || part_of(product->c.view) != PART_ALL ? 0.5 : 1;
    return (struct multiplies){1, used * size[LEFT], used * size[RIGHT], depth};
}

static void add_on_gpu(struct cost *cost, const struct product_group *group) {
    const struct product *product = &group->shape;
    struct gpu_capacity capacity = task_capacity(cost->cpu, cost->gpu, cost->memory);
    struct plan plan;
    if (!plan_product(product, &capacity, &plan)) {
        cost->alone = INFINITY;
        return;
    }
    int64_t repeats[2] = {ceil_div(product->size[RIGHT], plan.block[RIGHT]),
                          ceil_div(product->size[LEFT], plan.block[LEFT])};
    double passes = (double)repeats[LEFT] * (double)repeats[RIGHT] *
                    (double)ceil_div(product->depth, plan.slab);
    int triangle = product_triangle(product);
    struct gpu_work work = {
        product->c.type, .up = input_bytes(product, repeats), .down = output_bytes(product),
        .columns = (double)product->size[RIGHT],
        .launches = 3 * passes + (triangle >= 0 || part_of(product->c.view) != PART_ALL ? 4 : 0)};

    /* The kernels work on whole tiles, however little of one is used. */
    const struct multiply_shape *shape = capacity_shape(&capacity, product->c.type);
    struct product padded = *product;
    padded.depth = round_up(product->depth, PACK_DEPTH);
    for (int side = LEFT; side <= RIGHT; side++) {
        padded.size[side] = round_up(product->size[side], shape->tile[side]);
        if (is_kept(cost->kept, product->operand[0][side]))
            read_in_place(&work, operand_bytes(product, side, repeats));
        else
            work.columns += (double)(product->operand[0][side].transposed ? product->size[side]
                                                                          : product->depth) *
                            reads_per_side(product, repeats);
    }
    work.deep_flops = product_flops(&padded);
    if (plan.by_int8) {
        struct product first = member_of(group, 0);
        if (looks_provable(&first))
            work.multiplies = int8_multiplies(product, &plan);
    }
    if (product->solve)
        count_substitution(&work, (double)product->depth * (double)repeats[triangle]);
    add_gpu_work(cost, &work);
}

void add_batch(struct cost *cost, const struct product_batch *batch) {
    for (const struct product_group *group = batch->groups; group < batch->groups + batch->count;
         group++) {
        if (product_is_empty(&group->shape) || group->members == 0)
            continue;
        struct cost member = {cost->cpu, cost->gpu, cost->memory, cost->rates, cost->kept};
        add_on_cpu(&member, &group->shape);
        if (cost->gpu)
            add_on_gpu(&member, group);
        add_cost(cost, &member, (double)group->members);
    }
}
