/* A small seeded generator (splitmix64), the same on every machine. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random) {
    uint64_t x = random->state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* From `low` to `high`, both included. */
static inline int random_between(struct random *random, int low, int high) {
    return low + (int)(random_bits(random) % (uint64_t)(high - low + 1));
}

/* Uniform between -1 and 1. */
static inline double random_real(struct random *random) {
    return (double)(random_bits(random) >> 11) * 0x1p-52 - 1;
}

#endif
