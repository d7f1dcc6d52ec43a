/* A quick hash, for keys that nobody attacks. */
#ifndef GPUBLAS_HASH_H
#define GPUBLAS_HASH_H

#include <stdint.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash + word + 1) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static inline uint64_t hash_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = hash_word(hash, (unsigned char)*text);
    return hash;
}

#endif
