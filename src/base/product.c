#include "product.h"

const struct type_sizes type_sizes[TYPE_COUNT] = {
    [TYPE_S] = {4, 4, 4, 1},    [TYPE_D] = {8, 8, 8, 1}, [TYPE_C] = {8, 8, 8, 2},
    [TYPE_Z] = {16, 16, 16, 2}, [TYPE_H] = {2, 2, 4, 1}, [TYPE_SH] = {2, 4, 4, 1},
    [TYPE_SB] = {2, 4, 4, 1},
};

static char *member_matrix(const struct spacing *spacing, const char *first, int64_t index) {
    return spacing->list ? spacing->list[index] : (char *)first + index * spacing->stride;
}

struct product member_of(const struct product_group *group, int64_t index) {
    struct product member = group->shape;
    member.c.data = member_matrix(&group->c, member.c.data, index);
    if (product_is_empty(&member))
        return member;
    for (int side = LEFT; side <= RIGHT; side++) {
        struct operand *x = &member.operand[0][side];
        x->data = member_matrix(&group->operand[side], x->data, index);
    }
    return member;
}

bool product_is_empty(const struct product *product) {
    return product->size[LEFT] == 0 || product->size[RIGHT] == 0 || product->depth == 0 ||
           is_zero(product->alpha);
}

double product_flops(const struct product *product) {
    if (product_is_empty(product))
        return 0;
    int64_t parts = type_sizes[product->c.type].parts;
    bool half = product->c.part != PART_ALL || product_triangle(product) >= 0;
    return (double)product->size[LEFT] * (double)product->size[RIGHT] * (double)product->depth *
           (double)(parts * parts * product->terms * (half ? 1 : 2));
}

double batch_flops(const struct product_batch *batch) {
    double flops = 0;
    for (int64_t i = 0; i < batch->count; i++)
        flops += product_flops(&batch->groups[i].shape) * (double)batch->groups[i].members;
    return flops;
}

int product_triangle(const struct product *product) {
    for (int side = LEFT; side <= RIGHT; side++)
        if (product->operand[0][side].fill >= FILL_TRIANGULAR)
            return side;
    return -1;
}

static bool sides_coincide(const struct product *product) {
    for (int term = 0; term < product->terms; term++) {
        const struct operand *x = &product->operand[term][LEFT];
        const struct operand *y = &product->operand[product->terms - 1 - term][RIGHT];
        if (!x->data || x->data != y->data || x->ld != y->ld || x->transposed != y->transposed ||
            x->fill != FILL_GENERAL || y->fill != FILL_GENERAL)
            return false;
    }
    return product->size[LEFT] == product->size[RIGHT];
}

bool group_is_mirrored(const struct product_group *group) {
    bool mirrored = !product_is_empty(&group->shape);
    for (int64_t i = 0; mirrored && i < group->members; i++) {
        struct product member = member_of(group, i);
        mirrored = sides_coincide(&member);
    }
    return mirrored;
}

/* Under a lower triangle, row i depends on the rows before it: a product needs them still
 * unwritten, and a solve needs them finished. */
bool product_descends(const struct product *product, int side) {
    return side == product_triangle(product) && product->operand[0][side].lower != product->solve;
}

struct range product_depth(const struct product *product, const struct range block[2]) {
    struct range depth = {0, product->depth};
    int side = product_triangle(product);
    if (side >= 0 && product->operand[0][side].lower)
        depth.end = product->solve ? block[side].begin : block[side].end;
    else if (side >= 0)
        depth.begin = product->solve ? block[side].end : block[side].begin;
    return depth;
}

bool output_clip(const struct output *c, struct range block[2]) {
    if (c->part != PART_ALL) {
        struct range *greater = &block[c->part == PART_LOWER ? LEFT : RIGHT];
        struct range *lesser = &block[c->part == PART_LOWER ? RIGHT : LEFT];
        greater->begin = max64(greater->begin, lesser->begin);
        lesser->end = min64(lesser->end, greater->end);
    }
    return length(block[LEFT]) > 0 && length(block[RIGHT]) > 0;
}

int64_t output_transfer_size(const struct output *c) {
    return is_zero(c->beta) ? type_sizes[c->type].output : type_sizes[c->type].sum;
}
