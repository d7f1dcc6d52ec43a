/* Without branches, so that the loops become vector code on any x86-64. */
#include "half.h"

typedef uint16_t loose_uint16 __attribute__((aligned(1), may_alias));

union word {
    float value;
    int32_t bits;
};

enum {
    DROPPED = 13,              /* FP32 has this many more fraction bits */
    REBIAS = (127 - 15) << 23, /* between the two exponent fields */
    LEAST_NORMAL = 113 << 23,  /* 2^-14 in FP32 */
    OVERFLOW_AT = 143 << 23,   /* 2^16 */
    FLOAT_INFINITY = 0x7f800000,
    HALF_INFINITY = 0x7c00,
    HALF_QUIET = 0x0200,
    HALF_SIGN = 0x8000,
};

static inline int32_t pick(int condition, int32_t yes, int32_t no) {
    return (yes & -condition) | (no & ~-condition);
}

void half_widen(float *to, const void *from, int64_t count) {
    const loose_uint16 *halves = from;
    for (int64_t i = 0; i < count; i++) {
        int32_t magnitude = halves[i] & ~HALF_SIGN, shifted = magnitude << DROPPED;
        union word x = {.value = (float)magnitude * 0x1p-24F};
        x.bits = pick(magnitude >= 0x400, shifted + REBIAS, x.bits);
        x.bits = pick(magnitude >= HALF_INFINITY, shifted | FLOAT_INFINITY, x.bits);
        x.bits |= (int32_t)((uint32_t)(halves[i] & HALF_SIGN) << 16);
        to[i] = x.value;
    }
}

void bfloat_widen(float *to, const void *from, int64_t count) {
    const loose_uint16 *bfloats = from;
    for (int64_t i = 0; i < count; i++)
        to[i] = (union word){.bits = (int32_t)((uint32_t)bfloats[i] << 16)}.value;
}

void half_narrow(void *to, const float *from, int64_t count) {
    loose_uint16 *halves = to;
    for (int64_t i = 0; i < count; i++) {
        int32_t bits = (union word){.value = from[i]}.bits, magnitude = bits & INT32_MAX;
        int32_t finite = pick(magnitude < OVERFLOW_AT, magnitude, OVERFLOW_AT);

        /* Beside 0.5 the last place is 2^-24, a subnormal's unit, so the addition rounds. */
        union word sum = {.value = (union word){.bits = finite}.value + 0.5F};
        int32_t subnormal = sum.bits - (union word){.value = 0.5F}.bits;
        int32_t normal = (finite - REBIAS + 0xfff + (finite >> DROPPED & 1)) >> DROPPED;
        int32_t half = pick(finite < LEAST_NORMAL, subnormal, normal);
        half |= pick(magnitude > FLOAT_INFINITY, HALF_QUIET, 0);
        halves[i] = (uint16_t)(half | (int32_t)((uint32_t)bits >> 16 & HALF_SIGN));
    }
}
