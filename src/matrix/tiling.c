#include "tiling.h"

enum { MOST_SLICES = 16 };

/* A block that is alone on a multiprocessor made for a crowd runs an eighth slower. Blocks that
 * follow a first wave go where a whole crowd has just left, which costs about a turn. */
static int64_t time_of(const struct machine *machine, const struct multiply_shape *shape,
                       int64_t before, int64_t work, int64_t depth) {
    int64_t width = machine_width(machine, shape), turns = ceil_div(work * shape->crowd, width);
    turns += before + work > width && turns % shape->crowd != 0;
    return (depth + shape->tile_cost) * (turns == 1 && shape->crowd > 1 ? 9 : 8 * turns) / 8;
}

/* Returns the time, in units that are the same for all shapes of one type. */
static int64_t fit(const struct machine *machine, const struct multiply_args *args,
                   int64_t partial_bytes, struct spread *spread) {
    const struct multiply_shape *shape = spread->shape;
    int64_t area = tile_area(shape), width = machine_width(machine, shape);
    int64_t tiles =
        ceil_div(args->rows, shape->tile[LEFT]) * ceil_div(args->cols, shape->tile[RIGHT]);
    int64_t tail = tiles % width, waves = tiles - tail, cost = shape->tile_cost;
    int64_t room =
        tail * shape->cluster > SPLIT_TILES ? 0 : partial_bytes / (area * shape->sum_size);

    /* Slices are written in parallel, but one block waits for them and reads them all. */
    int64_t tail_time = time_of(machine, shape, waves, tail, args->depth);
    spread->slices = 1;
    for (int64_t slices = 2; tail && slices <= MOST_SLICES && slices * tail <= room; slices++) {
        int64_t time = time_of(machine, shape, waves, tail * slices, args->depth / slices) +
                       cost * (slices + 5) / 3;
        if (time < tail_time) {
            spread->slices = slices;
            tail_time = time;
        }
    }
    spread->whole_tiles = spread->slices > 1 ? waves : tiles;
    int64_t work = tiles + tail * (spread->slices - 1);
    spread->blocks = (shape->persistent ? min64(work, width) : work) * shape->cluster;
    return (time_of(machine, shape, 0, waves, args->depth) + tail_time) * area / shape->efficiency;
}

struct spread spread_multiply(const struct machine *machine, enum element_type type,
                              const struct multiply_args *args, int64_t partial_bytes) {
    const struct multiply_shape *shapes = machine->family->shapes[type_precision(type)];
    struct spread best = {0};
    int64_t least = INT64_MAX;
    for (enum tile_size size = 0; size < TILE_SIZE_COUNT && shapes[size].threads; size++) {
        struct spread spread = {&shapes[size], size};
        int64_t time = fit(machine, args, partial_bytes, &spread);
        if (time < least) {
            best = spread;
            least = time;
        }
    }
    return best;
}
