/* One call of cblas_?gemm_batch, made of examples. */
#ifndef TESTS_BATCH_H
#define TESTS_BATCH_H

#include "example.h"

enum { BATCH_GROUPS = 5, BATCH_MOST_MEMBERS = 3 * BATCH_GROUPS };

struct batch {
    struct example shapes[BATCH_GROUPS], members[BATCH_MOST_MEMBERS];
    int sizes[BATCH_GROUPS], count;
};

void batch_prepare(struct batch *batch, const char *gemm, int largest, uint64_t seed);
void batch_call(const struct batch *batch);

/* Verifies and frees every member. */
void batch_finish(const struct batch *batch);

#endif
