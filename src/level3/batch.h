/* The products of one call. */
#ifndef GPUBLAS_BATCH_H
#define GPUBLAS_BATCH_H

#include "src/base/product.h"

/* Where the matrices of a group's members are: in a list, or evenly spaced. */
struct spacing {
    char *const *list;
    int64_t stride; /* in bytes */
};

/* Products of one shape. An ordinary call is a batch of one group with one member. */
struct product_group {
    struct product shape;
    int64_t members;
    struct spacing operand[2], c;
};

struct product_batch {
    const struct product_group *groups;
    int64_t count;
    uintptr_t caller; /* as in a task */
};

struct product member_of(const struct product_group *group, int64_t index);

/* One plan serves all of a group's members, so it is mirrored only if each of them is. */
bool group_is_mirrored(const struct product_group *group);

double batch_flops(const struct product_batch *batch);

#endif
