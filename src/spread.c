#include "spread.h"

enum { MOST_SLICES = 16 };

/* A block that is alone on a multiprocessor made for a crowd runs an eighth slower. */
static int64_t time_of(const struct machine *machine, const struct multiply_shape *shape,
                       int64_t work, int64_t depth) {
    int64_t turns = ceil_div(work * shape->crowd, machine_width(machine, shape));
    return (depth + shape->tile_cost) * (turns == 1 && shape->crowd > 1 ? 9 : 8 * turns) / 8;
}

/* Returns the time, in units that are the same for all shapes of one type. */
static int64_t fit(const struct machine *machine, const struct multiply_args *args,
                   int64_t partial_bytes, struct spread *spread) {
    const struct multiply_shape *shape = spread->shape;
    int64_t area = tile_area(shape), width = machine_width(machine, shape);
    int64_t tiles =
        ceil_div(args->rows, shape->tile[LEFT]) * ceil_div(args->cols, shape->tile[RIGHT]);
    int64_t tail = tiles % width, cost = shape->tile_cost;
    int64_t room =
        tail * shape->cluster > SPLIT_TILES ? 0 : partial_bytes / (area * shape->sum_size);

    /* Slices are written in parallel, but one block waits for them and reads them all. */
    int64_t tail_time = time_of(machine, shape, tail, args->depth);
    spread->slices = 1;
    for (int64_t slices = 2; tail && slices <= MOST_SLICES && slices * tail <= room; slices++) {
        int64_t time =
            time_of(machine, shape, tail * slices, args->depth / slices) + cost * (slices + 5) / 3;
        if (time < tail_time) {
            spread->slices = slices;
            tail_time = time;
        }
    }
    spread->whole_tiles = spread->slices > 1 ? tiles - tail : tiles;
    int64_t work = tiles + tail * (spread->slices - 1);
    spread->blocks = (shape->persistent ? min64(work, width) : work) * shape->cluster;
    return (time_of(machine, shape, tiles - tail, args->depth) + tail_time) * area /
           shape->efficiency;
}

struct spread spread_multiply(const struct machine *machine, enum element_type type,
                              const struct multiply_args *args, int64_t partial_bytes) {
    struct spread large = {machine_shape(machine, type)};
    struct spread small = {&machine->family->small_shapes[type_precision(type)], true};
    int64_t time = fit(machine, args, partial_bytes, &large);
    return small.shape->threads && fit(machine, args, partial_bytes, &small) < time ? small : large;
}
