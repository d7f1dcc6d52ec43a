/* A product that is only described, for the planner and the models. */
#ifndef TESTS_GEMM_OF_H
#define TESTS_GEMM_OF_H

#include "src/level3/batch.h"

static inline struct product_group gemm_of(enum element_type type, int64_t m, int64_t n,
                                           int64_t k) {
    return (struct product_group){{.size = {m, n},
                                   .depth = k,
                                   .terms = 1,
                                   .alpha = {1},
                                   .operand = {{{.ld = m}, {.ld = k, .transposed = true}}},
                                   .c = {.ld = m, .type = type}},
                                  1};
}

#endif
