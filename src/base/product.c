#include "product.h"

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

int product_triangle(const struct product *product) {
    for (int side = LEFT; side <= RIGHT; side++)
        if (product->operand[0][side].fill >= FILL_TRIANGULAR)
            return side;
    return -1;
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
