/* The OpenMP runtime with which a CPU BLAS runs its threads. */
#ifndef GPUBLAS_OPENMP_H
#define GPUBLAS_OPENMP_H

#include "blas.h"

struct openmp {
    void (*begin)(void (*work)(void *), void *argument, unsigned threads);
    void (*end)(void);
    int (*is_inside)(void);
};

/* Zeros unless it is certain that there is one. For one thread at a time. */
struct openmp openmp_of(const struct blas *blas);

#endif
