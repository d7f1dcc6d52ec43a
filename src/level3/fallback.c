#include "fallback.h"

#include <stdlib.h>
#include <string.h>

#include "src/base/half.h"
#include "src/base/host.h"
#include "src/gpu/merge.h"

enum { TILE_EDGE = 1536, TILE_DEPTH = 512, SMALL_EDGE = 16, LARGEST_ELEMENT = 16 };

static const double one[2] = {1, 0}, minus_one[2] = {-1, 0};

struct workspace {
    int64_t edge, depth;
    char *sums, *operand[2];
};

static void negate_imaginary(char *element, int64_t size) {
    ((unsigned char *)element)[size - 1] ^= 0x80;
}

/* Replaces what was copied from outside the stored triangle with the value it stands for. */
static void apply_fill(const struct operand *x, enum element_type type, int64_t row, int64_t depth,
                       char *element) {
    const struct type_sizes *sizes = &type_sizes[type];
    size_t size = (size_t)sizes->input;
    if (row == depth && x->fill == FILL_UNIT) {
        blas_store_scalar(type, one, element);
    } else if (row == depth && x->fill == FILL_HERMITIAN) {
        memset(element + size / 2, 0, size / 2);
    } else if (row != depth && (row > depth) != x->lower) {
        if (x->fill >= FILL_TRIANGULAR)
            memset(element, 0, size);
        else
            memcpy(element, operand_at(x, sizes->input, depth, row), size); /* NOLINT: mirrored */
        if (x->fill == FILL_HERMITIAN)
            negate_imaginary(element, sizes->input);
    }
}

/* Copies part of an operand into a general matrix of the type that the BLAS computes in. */
static struct operand gather(const struct operand *x, enum element_type type, struct range rows,
                             struct range depth, char *buffer) {
    const struct type_sizes *sizes = &type_sizes[type];
    int64_t height = length(x->transposed ? depth : rows),
            width = length(x->transposed ? rows : depth);
    const char *corner = operand_at(x, sizes->input, rows.begin, depth.begin);
    for (int64_t j = 0; j < width; j++) {
        const char *from = corner + j * x->ld * sizes->input;
        char *to = buffer + j * height * sizes->sum;
        if (type == TYPE_SB)
            bfloat_widen((float *)to, from, height);
        else if (sizes->input == 2)
            half_widen((float *)to, from, height);
        else
            memcpy(to, from, (size_t)(height * sizes->sum));
        for (int64_t i = 0; x->fill != FILL_GENERAL && i < height; i++)
            apply_fill(x, type, rows.begin + (x->transposed ? j : i),
                       depth.begin + (x->transposed ? i : j), to + i * sizes->sum);
        for (int64_t i = 0; x->conjugate && i < height; i++)
            negate_imaginary(to + i * sizes->sum, sizes->sum);
    }
    return (struct operand){
        .data = buffer, .ld = height, .transposed = x->transposed, .lower = x->lower};
}

/* The tile is finished in the workspace before any of it is written, so C may be an operand. */
static void compute_tile(const struct product *product, const struct range tile[2],
                         const struct workspace *work, struct blas *blas) {
    enum element_type type = product->c.type;
    int64_t size = type_sizes[type].sum, rows = length(tile[LEFT]), cols = length(tile[RIGHT]);
    struct product step = {
        .size = {rows, cols},
        .operand = {{{.data = work->sums, .ld = rows}, {.data = work->sums, .ld = cols}}},
        .alpha = {1, 0},
        .c = {work->sums, rows, {product->alpha[0], product->alpha[1]}, type},
    };
    bool empty = product_is_empty(product);
    if (product->solve && !empty) {
        struct operand b = {.data = product->c.data, .ld = product->c.ld};
        gather(&b, type, tile[LEFT], tile[RIGHT], work->sums);
        blas_gemm(blas, &step); /* of no depth: it only scales by alpha */
    } else {
        memset(work->sums, 0, (size_t)(rows * cols * size));
    }
    if (!empty)
        memcpy(step.c.beta, one, sizeof one);

    for (int term = 0; !empty && term < product->terms; term++) {
        memcpy(step.alpha, product->solve ? minus_one : product->alpha, sizeof step.alpha);
        if (term && product->c.hermitian)
            step.alpha[1] = -step.alpha[1];
        struct range rest = product_depth(product, tile), depth;
        while (next_piece(&rest, work->depth, false, &depth)) {
            step.depth = length(depth);
            for (int side = LEFT; side <= RIGHT; side++)
                step.operand[0][side] = gather(&product->operand[term][side], type, tile[side],
                                               depth, work->operand[side]);
            blas_gemm(blas, &step);
        }
    }
    if (product->solve && !empty) {
        int side = product_triangle(product);
        struct operand triangle =
            gather(&product->operand[0][side], type, tile[side], tile[side], work->operand[side]);
        blas_trsm(blas, &step, side, &triangle);
    }
    merge(&product->c, tile, work->sums, rows * size, size);
}

/* Whether the BLAS's own gemm can work on the caller's memory as it is. */
static bool is_plain_gemm(const struct product *product) {
    bool plain = product->c.type <= TYPE_Z && product->c.part == PART_ALL &&
                 !product_is_empty(product) && max64(product->c.ld, product->depth) <= INT32_MAX;
    for (int side = LEFT; side <= RIGHT; side++) {
        const struct operand *x = &product->operand[0][side];
        plain &= x->fill == FILL_GENERAL && max64(x->ld, product->size[side]) <= INT32_MAX;
    }
    return plain;
}

static void plain_gemm(const struct product *product, const struct range block[2],
                       struct blas *blas) {
    int64_t size = type_sizes[product->c.type].input;
    struct product part = *product;
    for (int side = LEFT; side <= RIGHT; side++) {
        part.size[side] = length(block[side]);
        part.operand[0][side].data =
            operand_at(&product->operand[0][side], size, block[side].begin, 0);
    }
    part.c.data += (block[LEFT].begin + block[RIGHT].begin * part.c.ld) * size;
    blas_gemm(blas, &part);
}

static void compute_tiles(const struct product *product, const struct range block[2],
                          struct blas *blas) {
    int64_t size = type_sizes[product->c.type].sum;
    int64_t longest = max64(length(block[LEFT]), length(block[RIGHT]));
    struct workspace work = {.edge = min64(longest, product->solve ? TILE_DEPTH : TILE_EDGE),
                             .depth = min64(product->depth, TILE_DEPTH)};

    /* Without memory the work is slower, in small tiles on the stack, but it is still done. */
    _Alignas(16) char small[3 * SMALL_EDGE * SMALL_EDGE * LARGEST_ELEMENT];
    size_t bytes = (size_t)(work.edge * (work.edge + 2 * work.depth) * size);
    char *large = bytes > sizeof small ? malloc(bytes) : NULL;
    if (!large && bytes > sizeof small)
        work.edge = work.depth = SMALL_EDGE;
    work.sums = large ? large : small;
    work.operand[LEFT] = work.sums + work.edge * work.edge * size;
    work.operand[RIGHT] = work.operand[LEFT] + work.edge * work.depth * size;

    struct range cols_left = block[RIGHT], rows, cols;
    while (next_piece(&cols_left, work.edge, product_descends(product, RIGHT), &cols)) {
        struct range rows_left = block[LEFT];
        while (next_piece(&rows_left, work.edge, product_descends(product, LEFT), &rows)) {
            struct range tile[2] = {rows, cols};
            if (output_clip(&product->c, tile))
                compute_tile(product, tile, &work, blas);
        }
    }
    free(large);
}

void fallback_block(const struct product *product, const struct range block[2], struct blas *blas) {
    if (is_plain_gemm(product)) {
        plain_gemm(product, block, blas);
        return;
    }
    unsigned float_state = host_enter_default_float_state();
    compute_tiles(product, block, blas);
    host_restore_float_state(float_state);
}

void fallback_group(const struct product_group *group, struct blas *blas) {
    const struct product *shape = &group->shape;
    struct range all[2] = {{0, shape->size[LEFT]}, {0, shape->size[RIGHT]}};
    bool keeps_c = product_is_empty(shape) && shape->c.beta[0] == 1 && shape->c.beta[1] == 0;
    if (keeps_c || length(all[LEFT]) == 0 || length(all[RIGHT]) == 0)
        return;
    for (int64_t i = 0; i < group->members; i++) {
        struct product member = member_of(group, i);
        fallback_block(&member, all, blas);
    }
}
