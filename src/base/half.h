/* Arrays of 16-bit floating-point numbers to and from FP32. Any alignment will do. */
#ifndef GPUBLAS_HALF_H
#define GPUBLAS_HALF_H

#include <stdint.h>

void half_widen(float *to, const void *from, int64_t count);
void bfloat_widen(float *to, const void *from, int64_t count);

/* Rounds to nearest even. Needs the default floating-point state. */
void half_narrow(void *to, const float *from, int64_t count);

#endif
