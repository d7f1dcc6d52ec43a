#include "steps.h"

#include "src/matrix/tiling.h"

static const struct type_sizes *sizes_of(const struct writer *writer) {
    return &type_sizes[writer->product->c.type];
}

static void emit(struct writer *writer, const struct step *step) {
    writer->written[step->stream]++;
    writer->sink.take(writer->sink.context, writer->product, step);
}

static device_address ring_take(struct writer *writer, struct ring *ring, enum region region,
                                int64_t bytes) {
    int64_t size = writer->layout->bytes[region];
    int64_t position = ring_position(ring->head, bytes, size);
    while (ring->oldest < ring->released &&
           (ring->taken - ring->oldest == RING_ENTRIES ||
            position + bytes - ring->entries[ring->oldest % RING_ENTRIES].position > size))
        ring->free_after = ring->entries[ring->oldest++ % RING_ENTRIES].free_after;
    ring->entries[ring->taken++ % RING_ENTRIES].position = position;
    ring->head = position + bytes;
    return writer->base[region] + position % size;
}

static void ring_release(struct ring *ring, int64_t reader_steps) {
    while (ring->released < ring->taken)
        ring->entries[ring->released++ % RING_ENTRIES].free_after = reader_steps;
}

/* Columns per piece: equal shares, so that no transfer is a sliver. */
static int64_t piece_columns(const struct writer *writer, int64_t pitch, int64_t columns) {
    return ceil_div(columns, ceil_div(columns, max64(1, writer->plan->piece_bytes / pitch)));
}

struct raw_matrix upload(struct writer *writer, const struct operand *x, struct range rows,
                         struct range depth) {
    int64_t element = sizes_of(writer)->input;
    int64_t width = length(x->transposed ? depth : rows) * element, pitch = round_up(width, 16);
    struct range rest = {0, length(x->transposed ? rows : depth)}, piece;
    int64_t each = piece_columns(writer, pitch, rest.end);
    device_address raw = ring_take(writer, &writer->raw, REGION_RAW, pitch * rest.end);
    const char *corner = operand_at(x, element, rows.begin, depth.begin);
    while (next_piece(&rest, each, false, &piece)) {
        struct step step = {
            .stream = STREAM_UP,
            .after = {[STREAM_RUN] = writer->raw.free_after, [STREAM_DOWN] = writer->inputs_after},
            .transfer = {raw + piece.begin * pitch, pitch, length(piece),
                         .from = {corner + piece.begin * x->ld * element, x->ld * element, width}},
        };
        emit(writer, &step);
    }
    return (struct raw_matrix){.data = raw,
                               .ld = (int32_t)(pitch / element),
                               .rows = (int32_t)length(rows),
                               .depth = (int32_t)length(depth),
                               .transposed = x->transposed,
                               .conjugate = x->conjugate,
                               .fill = (uint8_t)x->fill,
                               .lower = x->lower};
}

void release_raw(struct writer *writer) {
    ring_release(&writer->raw, writer->written[STREAM_RUN]);
}

/* A kernel may read anything uploaded so far and write the newest strip. */
static void run(struct writer *writer, struct launch launch) {
    struct step step = {
        .stream = STREAM_RUN,
        .after =
            {[STREAM_UP] = writer->written[STREAM_UP], [STREAM_DOWN] = writer->strips.free_after},
        .launch = launch,
    };
    emit(writer, &step);
}

/* Complex operands have two real elements of depth each, and two real rows on the left. */
static int64_t real_rows(const struct writer *writer, int side, int64_t rows) {
    return side == LEFT ? rows * sizes_of(writer)->parts : rows;
}

static int64_t packed_depth(const struct writer *writer, int64_t depth) {
    return round_up(depth * sizes_of(writer)->parts,
                    type_kernels[writer->product->c.type].pack_depth);
}

static int64_t tile_bytes(const struct writer *writer, int64_t real_depth) {
    return PACK_ROWS * real_depth *
           capacity_shape(writer->capacity, writer->product->c.type)->packed_size;
}

static int64_t tile_stride(const struct writer *writer) {
    return tile_bytes(writer, packed_depth(writer, writer->plan->slab) * writer->product->terms);
}

/* The terms of a slab follow each other in depth, so that one multiply adds them all. */
static device_address packed_at(const struct writer *writer, int side, int term, int64_t row,
                                int64_t depth) {
    int64_t tile = real_rows(writer, side, row - writer->block[side].begin) / PACK_ROWS;
    int64_t before = term * packed_depth(writer, length(writer->slab)) +
                     packed_depth(writer, depth - writer->slab.begin);
    return writer->base[REGION_LEFT + side] + tile * tile_stride(writer) +
           tile_bytes(writer, before);
}

/* The multiply kernels are real, so a complex alpha goes into the right operand. */
static bool packs_alpha(const struct product *product) {
    return product->alpha[1] != 0 && !product->solve;
}

void pack(struct writer *writer, struct raw_matrix source, int side, int term, int64_t row,
          int64_t depth) {
    const struct product *product = writer->product;
    const struct type_kernels *kernels = &type_kernels[product->c.type];
    struct pack_args args = {.source = source,
                             .packed = packed_at(writer, side, term, row, depth),
                             .tile_bytes = tile_stride(writer),
                             .scale = {1, 0},
                             .right = side == RIGHT,
                             .is_complex = sizes_of(writer)->parts == 2};
    int64_t grid[2];
    grid[source.transposed] = ceil_div(real_rows(writer, side, source.rows), PACK_ROWS);
    grid[!source.transposed] = packed_depth(writer, source.depth) / kernels->pack_depth;
    if (side == RIGHT && packs_alpha(product)) {
        args.scale[0] = product->alpha[0];
        args.scale[1] = product->alpha[1] * (term && product->c.hermitian ? -1 : 1);
    }
    run(writer, launch_of(kernels->pack, grid[0], grid[1], &args));
}

struct device_matrix matrix_part(const struct device_matrix *matrix, const struct range part[2]) {
    int64_t offset = part[LEFT].begin - matrix->extent[LEFT].begin +
                     (part[RIGHT].begin - matrix->extent[RIGHT].begin) * matrix->ld;
    return (struct device_matrix){matrix->data + offset * matrix->element_size,
                                  matrix->ld,
                                  matrix->element_size,
                                  {part[LEFT], part[RIGHT]}};
}

struct device_matrix sums_part(const struct writer *writer, const struct range part[2]) {
    struct device_matrix sums = {writer->base[REGION_SUMS],
                                 writer->plan->block[LEFT],
                                 sizes_of(writer)->sum,
                                 {writer->block[LEFT], writer->block[RIGHT]}};
    return matrix_part(&sums, part);
}

struct device_matrix take_strip(struct writer *writer, const struct range part[2]) {
    int64_t element = output_transfer_size(&writer->product->c);
    int64_t ld = round_up(length(part[LEFT]), OUTPUT_RUN),
            bytes = ld * length(part[RIGHT]) * element;
    return (struct device_matrix){ring_take(writer, &writer->strips, REGION_STRIPS, bytes),
                                  ld,
                                  element,
                                  {part[LEFT], part[RIGHT]}};
}

void download(struct writer *writer, const struct device_matrix *strip) {
    int64_t pitch = strip->ld * strip->element_size;
    struct range rest = strip->extent[RIGHT], part[2] = {strip->extent[LEFT]};
    int64_t each = piece_columns(writer, pitch, length(rest));
    while (next_piece(&rest, each, product_descends(writer->product, RIGHT), &part[RIGHT])) {
        struct step step = {
            .stream = STREAM_DOWN,
            .after = {[STREAM_RUN] = writer->written[STREAM_RUN]},
            .transfer = {matrix_part(strip, part).data, pitch, length(part[RIGHT]),
                         .to = {writer->product->c, {part[LEFT], part[RIGHT]}}},
        };
        emit(writer, &step);
    }
    ring_release(&writer->strips, writer->written[STREAM_DOWN]);
}

static struct band triangle_band(const struct writer *writer, const struct device_matrix *d,
                                 struct range depth, const int tile[2]) {
    int side = product_triangle(writer->product);
    if (side < 0 || writer->product->solve)
        return (struct band){.kind = BAND_FULL};
    bool lower = writer->product->operand[0][side].lower;
    int64_t parts = sizes_of(writer)->parts, stride = tile[side] * (side == RIGHT ? parts : 1);
    int64_t offset = (d->extent[side].begin - depth.begin) * parts + (lower ? stride : 0);
    return (struct band){(int32_t)clamp64(offset, INT32_MIN / 2, INT32_MAX / 2), (int32_t)stride,
                         lower ? BAND_ENDS : BAND_BEGINS, side == RIGHT};
}

void multiply(struct writer *writer, const struct device_matrix *d, struct range depth,
              bool accumulate, bool last) {
    const struct product *product = writer->product;
    const struct type_kernels *kernels = &type_kernels[product->c.type];
    struct device_matrix c = sums_part(writer, d->extent);
    struct multiply_args args = {
        .left = packed_at(writer, LEFT, 0, d->extent[LEFT].begin, depth.begin),
        .right = packed_at(writer, RIGHT, 0, d->extent[RIGHT].begin, depth.begin),
        .tile_bytes = tile_stride(writer),
        .c = accumulate ? c.data : 0,
        .d = d->data,
        .ldc = (int32_t)real_rows(writer, LEFT, c.ld),
        .ldd = (int32_t)real_rows(writer, LEFT, d->ld),
        .rows = (int32_t)real_rows(writer, LEFT, length(d->extent[LEFT])),
        .cols = (int32_t)length(d->extent[RIGHT]),
        .depth = (int32_t)(packed_depth(writer, length(depth)) * product->terms),
        .partial_sums = writer->base[REGION_PARTIAL],
        .counters = writer->counters,
        .alpha = last && !packs_alpha(product) ? product->alpha[0] : 1,
    };

    struct tiling tiling = choose_tiling(writer->capacity, product->c.type, &args,
                                         writer->plan->layout.bytes[REGION_PARTIAL]);
    args.whole_tiles = (int32_t)tiling.whole_tiles;
    args.slices = (int32_t)tiling.slices;
    args.band = triangle_band(writer, d, depth, tiling.shape->tile);

    const enum kernel *by_tile =
        d->element_size == 2 ? kernels->multiply_to_half : kernels->multiply;
    run(writer, launch_of(by_tile[tiling.tile_size], tiling.blocks, 1, &args));
}

void solve(struct writer *writer, struct raw_matrix triangle, const struct device_matrix *b,
           const struct device_matrix *x) {
    const struct product *product = writer->product;
    int side = product_triangle(product);
    int64_t count = length(x->extent[!side]);
    struct solve_args args = {.triangle = triangle,
                              .b = b->data,
                              .x = x->data,
                              .ldb = (int32_t)b->ld,
                              .ldx = (int32_t)x->ld,
                              .count = (int32_t)count,
                              .right = side == RIGHT,
                              .alpha = {product->alpha[0], product->alpha[1]}};
    run(writer,
        launch_of(type_kernels[product->c.type].solve, ceil_div(count, SOLVE_COLUMNS), 1, &args));
}
