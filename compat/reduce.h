/* Reduces each level-3 operation, in either order, to the one kind of product. */
#ifndef GPUBLAS_REDUCE_H
#define GPUBLAS_REDUCE_H

#include "arguments.h"
#include "src/level3/batch.h"

/* Also sets the size that the operation implies, and checks the leading dimensions. A batch's
 * lists are used from entry `first_member` on. */
void reduce(const struct routine *routine, struct arguments *arguments, int64_t first_member,
            struct product_group *group);

#endif
