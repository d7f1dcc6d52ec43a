#include "plan.h"

/* Smaller parts overlap better and cost more driver calls. */
#define LEAST_PANEL_BYTES (1 * MIB / SCALE_DOWN)
#define LARGEST_PANEL_BYTES (64 * MIB / SCALE_DOWN)
#define LEAST_PIECE_BYTES (512 * KIB / SCALE_DOWN)
#define LARGEST_PIECE_BYTES (4 * MIB / SCALE_DOWN)

/* Host copies slow down on contiguous runs shorter than this. */
#define RUN_BYTES (4 * KIB / SCALE_DOWN)

enum {
    PANELS = 20, /* to aim for in a whole call */
    LEAST_STRIPS = 8,
    RING_PARTS = 4,  /* panels or strips that a ring holds */
    RING_SHARE = 32, /* one of them takes at most this fraction of the memory */
    MOST_SPLIT_WAVES = 4
};

int64_t layout_total(const struct layout *layout) {
    int64_t total = 0;
    for (int region = 0; region < REGION_COUNT; region++)
        total += layout->bytes[region];
    return total;
}

int64_t machine_width(const struct machine *machine, const struct multiply_shape *shape) {
    return max64(1, machine->multiprocessors * shape->crowd / shape->cluster);
}

/* The size of equal, aligned parts of `total` that are no larger than `limit`, if any are. */
static int64_t even_cut(int64_t total, int64_t limit) {
    limit = clamp64(limit / CUT_UNIT * CUT_UNIT, CUT_UNIT, LONGEST_CUT);
    return round_up(ceil_div(total, ceil_div(total, limit)), CUT_UNIT);
}

/* The traffic that one panel should set off. */
static int64_t panel_traffic(const struct problem *problem, const struct machine *machine) {
    double m = (double)problem->size[LEFT], n = (double)problem->size[RIGHT];
    double share = ((m + n) * (double)problem->depth + m * n) *
                   (double)type_sizes[problem->c.type].input / PANELS;
    int64_t bytes = share < 0x1p62 ? (int64_t)share : INT64_MAX;
    return min64(clamp64(bytes, LEAST_PANEL_BYTES, LARGEST_PANEL_BYTES),
                 machine->memory / RING_SHARE);
}

static int64_t panel_rows(const struct problem *problem, const struct machine *machine,
                          const struct plan *plan, int side, int64_t traffic) {
    const struct type_sizes *sizes = &type_sizes[problem->c.type];
    int64_t row_bytes = min64(plan->slab, problem->depth) * sizes->input;
    int64_t result_bytes =
        plan->block[!side] * sizes->output / ceil_div(problem->depth, plan->slab);
    int64_t rows = traffic / (row_bytes + result_bytes);

    /* A shallow panel costs little to wait for, and a wider one makes strips that fill the GPU. */
    rows = max64(rows, traffic / 16 / row_bytes);

    /* Powers of two make strips of whole tiles, and nearly whole waves. */
    rows = power_of_two_below(rows * 3 / 2);

    /* Cuts on the left always break C's columns; on the right only some break the operand's. */
    int64_t run = RUN_BYTES / sizes->input;
    bool cuts_both_sides = problem->solve || problem->mirrored;
    if (side == LEFT && !cuts_both_sides)
        rows = max64(rows, run);
    else if (side == LEFT || !problem->operand[0][side].transposed)
        rows = max64(rows, min64(run, plan->block[side] / 4));

    int64_t widest_row = max64(plan->slab, problem->solve ? plan->block[!side] : 0) * sizes->input;
    rows = min64(round_up(rows, CUT_UNIT), machine->memory / RING_SHARE / widest_row);
    return even_cut(plan->block[side], rows);
}

/* Derives the rest of a plan from its block and slab. */
static void complete(const struct problem *problem, const struct machine *machine, int64_t traffic,
                     struct plan *plan) {
    const struct type_sizes *sizes = &type_sizes[problem->c.type];
    const struct multiply_shape *shape = machine_shape(machine, problem->c.type);
    int64_t *bytes = plan->layout.bytes;
    int64_t element = output_transfer_size(&problem->c);

    for (int side = LEFT; side <= RIGHT; side++) {
        plan->panel[side] = panel_rows(problem, machine, plan, side, traffic);
        bytes[REGION_LEFT + side] = plan->block[side] * (side == LEFT ? sizes->parts : 1) *
                                    plan->slab * sizes->parts * problem->terms * shape->packed_size;
    }
    if (problem->mirrored)
        plan->panel[RIGHT] = plan->panel[LEFT];

    int64_t area = plan->block[LEFT] * plan->block[RIGHT];
    int64_t panel_bytes = max64(plan->panel[LEFT], plan->panel[RIGHT]) * plan->slab * sizes->input;
    int64_t strip = min64(min64(2 * traffic, machine->memory / RING_SHARE), area * element);
    plan->strip_bytes = round_up(max64(strip, 1), (int64_t)CUT_UNIT * CUT_UNIT * element);
    if (problem->solve) {
        int side = problem_triangle(problem);
        plan->strip_bytes = plan->panel[side] * plan->block[!side] * element;
        panel_bytes = max64(panel_bytes, plan->strip_bytes);
    }
    plan->least_strip_area =
        min64(machine_width(machine, shape) * tile_area(shape) * 7 / 8, area / LEAST_STRIPS);
    plan->piece_bytes = clamp64(traffic / 2, LEAST_PIECE_BYTES, LARGEST_PIECE_BYTES);

    int64_t tile_bytes = tile_area(shape) * shape->sum_size;
    int64_t slices = min64(MOST_SPLIT_WAVES * machine_width(machine, shape),
                           machine->memory / (RING_SHARE / 2) / tile_bytes);
    bytes[REGION_RAW] = RING_PARTS * panel_bytes;
    bytes[REGION_STRIPS] = RING_PARTS * plan->strip_bytes;
    bytes[REGION_SUMS] = problem->depth > plan->slab ? area * sizes->sum : 0;
    bytes[REGION_PARTIAL] = slices * tile_bytes;
}

static bool halve(int64_t *cut, int64_t total) {
    if (*cut == CUT_UNIT)
        return false;
    *cut = even_cut(total, round_up(*cut / 2, CUT_UNIT));
    return true;
}

/* Every further block sends an operand again, while a thinner slab only costs a pass over the
 * sums. So blocks shrink until their sums leave room, and then the slab does. */
static bool shrink(const struct problem *problem, const struct machine *machine,
                   struct plan *plan) {
    int larger = plan->block[RIGHT] >= plan->block[LEFT] ? RIGHT : LEFT;
    int64_t sums = plan->block[LEFT] * plan->block[RIGHT] * type_sizes[problem->c.type].sum;
    if (problem->solve)
        return halve(&plan->block[larger], problem->size[larger]);
    return (sums <= machine->memory / 2 && halve(&plan->slab, problem->depth)) ||
           halve(&plan->block[larger], problem->size[larger]) || halve(&plan->slab, problem->depth);
}

bool plan_problem(const struct problem *problem, const struct machine *machine, struct plan *plan) {
    int64_t traffic = panel_traffic(problem, machine);
    int64_t element = type_sizes[problem->c.type].input;
    for (int side = LEFT; side <= RIGHT; side++)
        plan->block[side] = even_cut(problem->size[side], LONGEST_CUT);

    /* A deep product streams along k, in slabs that make panels of a useful size. */
    int64_t edge = max64(plan->block[LEFT], plan->block[RIGHT]);
    plan->slab = even_cut(problem->depth, max64(2 * edge, traffic / (edge * element)));

    /* A solve has one panel per 128 unknowns at most, so a small one overlaps across blocks. */
    int triangle = problem_triangle(problem);
    if (problem->solve) {
        int64_t order = plan->block[triangle];
        plan->block[!triangle] =
            even_cut(problem->size[!triangle], max64(4 * order, traffic / (order * element)));
    }

    do {
        if (problem->solve)
            plan->slab = plan->block[triangle];
        complete(problem, machine, traffic, plan);
        if (layout_total(&plan->layout) <= machine->memory)
            return true;
    } while (shrink(problem, machine, plan));
    return false;
}

bool plan_job(const struct job *job, struct machine *machine, struct layout *layout) {
    for (int64_t memory = machine->memory;; machine->memory /= 2) {
        *layout = (struct layout){{0}};
        for (int64_t i = 0; i < job->count; i++) {
            struct plan plan;
            if (problem_is_empty(&job->groups[i].shape))
                continue;
            if (!plan_problem(&job->groups[i].shape, machine, &plan))
                return false;
            for (int region = 0; region < REGION_COUNT; region++)
                layout->bytes[region] = max64(layout->bytes[region], plan.layout.bytes[region]);
        }
        if (layout_total(layout) <= memory)
            return true;
    }
}
