/* Whether the members of a batch may be computed at once. */
#ifndef GPUBLAS_OVERLAP_H
#define GPUBLAS_OVERLAP_H

#include "batch.h"

/* True if one member's C shares memory with another's, or with any input. In doubt, true. */
bool members_overlap(const struct product_batch *batch);

#endif
