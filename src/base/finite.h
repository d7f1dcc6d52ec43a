/* Looks for Infs and NaNs by their bits, which raises no floating-point exception. */
#ifndef GPUBLAS_FINITE_H
#define GPUBLAS_FINITE_H

#include <stdbool.h>

#include "element.h"

/* A complex element is two numbers of its format. */
enum format { FORMAT_DOUBLE, FORMAT_FLOAT, FORMAT_HALF, FORMAT_BFLOAT };

/* These bits are clear of fenv.h's, so that one word can hold both. */
enum { HAS_INFINITY = 1 << 8, HAS_NAN = 1 << 9, HAS_SIGNALLING_NAN = 1 << 10 };

enum format input_format(enum element_type type);

/* Of a result whose elements have this size: C's own, or that before the last rounding. */
enum format result_format(enum element_type type, int64_t element_size);

/* As fast as the cache can be read. The data may have any alignment. */
bool all_finite(const void *data, int64_t bytes, enum format format);

/* The HAS_ bits of all the numbers together, one number at a time. */
unsigned special_values(const void *data, int64_t bytes, enum format format);

/* memcpy and all_finite in one. */
bool copy_is_finite(void *to, const void *from, int64_t bytes, enum format format);

#endif
