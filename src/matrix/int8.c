#include "int8.h"

#include <float.h>

#include "arena.h"

/* One launch makes so many waves of blocks: few enough for their residues to stay in a large L2. */
enum { RESIDUE_WAVES = 8, WORK_MEMORY_SHARE = 32 };

int64_t int8_deepest(enum element_type type) {
    return INT8_DEEPEST / type_sizes[type].parts;
}

int64_t int8_tile_bytes(enum element_type type, int64_t depth) {
    return plane_offset(PLANES, (int32_t)real_depth(type, min64(depth, int8_deepest(type))));
}

/* Squares of a triangle may reach one tile beyond the last column. */
static int64_t most_tiles(enum element_type type, int64_t rows, int64_t cols) {
    return ceil_div(rows * type_sizes[type].parts, INT8_TILE_ROWS) *
           (ceil_div(cols, INT8_TILE_COLS) + 1);
}

static int64_t outcome_bytes(enum element_type type, int64_t rows, int64_t cols) {
    return round_up(most_tiles(type, rows, cols) * TILE_PATCHES, ARENA_ALIGNMENT);
}

int64_t int8_work_bytes(const struct gpu_capacity *capacity, enum element_type type, int64_t rows,
                        int64_t cols) {
    int64_t tiles = min64((int64_t)capacity->multiprocessors * RESIDUE_WAVES / MODULI,
                          capacity->memory / WORK_MEMORY_SHARE / TILE_RESIDUE_BYTES);
    return outcome_bytes(type, rows, cols) +
           clamp64(tiles, 1, most_tiles(type, rows, cols)) * TILE_RESIDUE_BYTES;
}

static void emit(struct launcher launcher, enum kernel kernel, int64_t x, int64_t y,
                 const void *args) {
    struct launch launch = launch_of(kernel, x, y, args);
    launcher.take(launcher.context, &launch);
}

static void convert(const struct multiply_request *request, const struct int8_memory *memory,
                    const struct int8_args *product, struct launcher launcher) {
    struct convert_args args = {.packed_tile_bytes = request->tile_bytes,
                                .converted_tile_bytes = memory->tile_bytes,
                                .depth = product->product.depth};
    int64_t tiles = 0;
    for (int side = LEFT; side <= RIGHT; side++) {
        struct range rows = memory->stale[side];
        args.first_tiles = (int32_t)tiles;
        if (length(rows) == 0)
            continue;
        int64_t first = rows.begin / PACK_ROWS * packed_tiles(request->type, side, PACK_ROWS);
        struct convert_job *job = &args.jobs[side];
        job->packed = request->packed[side] + first * request->tile_bytes;
        job->converted = memory->converted[side] + first * memory->tile_bytes;
        if (product->band.right == (side == RIGHT)) {
            job->band = product->band;
            job->band.offset += (int32_t)first * job->band.stride;
        }
        tiles += packed_tiles(request->type, side, length(rows));
    }
    if (tiles == 0)
        return;
    emit(launcher, KERNEL_int8_measure, tiles * (PACK_ROWS / MEASURED_ROWS), 1, &args);
    emit(launcher, KERNEL_int8_convert, tiles, round_up(args.depth, INT8_STEP) / PACK_DEPTH, &args);
}

/* A block that takes several moduli starts only once. This is the fewest rows of blocks that leave
 * no more of the GPU idle than one for each modulus does. */
static int64_t residue_rows(const struct gpu_capacity *capacity, int64_t tiles) {
    int64_t rows = 1, sms = capacity->multiprocessors;
    while (ceil_div(tiles * rows, sms) * (MODULI / rows) > ceil_div(tiles * MODULI, sms))
        rows *= 2;
    return rows;
}

bool int8_multiply(const struct gpu_capacity *capacity, const struct multiply_request *request,
                   const struct int8_memory *memory, struct launcher launcher) {
    enum element_type type = request->type;
    int64_t rows = request->size[LEFT], cols = request->size[RIGHT];
    int64_t outcomes = outcome_bytes(type, rows, cols);
    int64_t each = (memory->work_bytes - outcomes) / TILE_RESIDUE_BYTES;
    if (each < 1 || real_depth(type, request->depth) * request->terms > INT8_DEEPEST ||
        !int8_pays(capacity->family, type, (double)rows, (double)cols,
                   (double)(request->depth * request->terms)))
        return false;

    struct int8_args args = {.converted = {memory->converted[LEFT], memory->converted[RIGHT]},
                             .converted_tile_bytes = memory->tile_bytes,
                             .outcomes = memory->work,
                             .residues = memory->work + outcomes,
                             .band = band_of(request, (int[]){PACK_ROWS, PACK_ROWS}),
                             .unit_roundoff = DBL_EPSILON / 2,
                             .updates = request->updates};
    struct tiling native = tile_multiply(capacity, request, TILE_SMALL, &args.product);
    struct range rest = {0, int8_tiles(&args.product)}, tiles;
    convert(request, memory, &args, launcher);
    emit(launcher, KERNEL_int8_prove, rest.end, 1, &args);
    while (next_piece(&rest, each, false, &tiles)) {
        args.first_tile = (int32_t)tiles.begin;
        emit(launcher, KERNEL_int8_residues, length(tiles), residue_rows(capacity, length(tiles)),
             &args);
        emit(launcher, KERNEL_int8_rebuild, length(tiles), TILE_PATCHES, &args);
    }
    emit(launcher, request->updates ? KERNEL_update_unproved : KERNEL_multiply_unproved,
         native.blocks, 1, &args);
    return true;
}
