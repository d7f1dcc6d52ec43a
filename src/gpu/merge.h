/* The only place that writes the caller's C. */
#ifndef GPUBLAS_MERGE_H
#define GPUBLAS_MERGE_H

#include "src/base/product.h"

/* C = product + beta * C over the share of `block` that lies in C's part. The product has
 * elements of `element_size` bytes: C's own type, or FP32 for a binary16 C. Returns the
 * exceptions that this raised, and finite.h's bits for what the product holds. */
unsigned merge(const struct output *c, const struct range block[2], const char *product,
               int64_t pitch, int64_t element_size);

#endif
