/* Why the GPU cannot be used, and what to do about it. */
#ifndef GPUBLAS_OBSTACLE_H
#define GPUBLAS_OBSTACLE_H

#include <stdbool.h>

struct obstacle {
    char text[320];
};

/* Fills in the obstacle and returns false. */
bool obstruct(struct obstacle *obstacle, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
