/* A small seeded generator (splitmix64), the same on every machine. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <stdint.h>
#include <string.h>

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

/* Up to `largest`, favouring zero, small sizes and the edges of tiles. */
static inline int random_extent(struct random *random, int largest) {
    int size = random_between(random, 1, largest), kind = random_between(random, 0, 39);
    int edge = size / 128 * 128 + random_between(random, -1, 1);
    return kind == 0 ? 0 : kind < 4 ? 1 + size % 9 : kind < 14 && edge > 0 ? edge : size;
}

static inline char random_letter(struct random *random, const char *letters) {
    return letters[random_between(random, 0, (int)strlen(letters) - 1)];
}

#endif
