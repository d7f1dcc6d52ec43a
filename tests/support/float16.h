/* binary16 by its definition, independent of the library's own conversions. */
#ifndef TESTS_FLOAT16_H
#define TESTS_FLOAT16_H

#include <math.h>
#include <stdint.h>

static inline float float16_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? (float)(1024 + fraction) * (float)(1 << exponent) * 0x1p-25F
                                     : (float)fraction * 0x1p-24F;
    return bits >> 15 ? -magnitude : magnitude;
}

static inline uint16_t float16_from(double x) {
    int sign = signbit(x) ? 0x8000 : 0;
    if (!(fabs(x) < 65520))
        return (uint16_t)(sign | (isnan(x) ? 0x7e00 : 0x7c00));
    int exponent = fabs(x) < 0x1p-14 ? -14 : ilogb(x);
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rint(ldexp(fabs(x), 10 - exponent))));
}

#endif
