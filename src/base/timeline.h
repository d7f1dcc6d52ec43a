/* The time that a set of intervals covers, however they overlap. It is sampled: an interval sets
 * the bit of each tick that falls inside it. So a caller that is killed, or leaves by longjmp,
 * leaves nothing open, and a short call seldom writes at all. Ticks are 16 us apart at first, and
 * twice as far with each doubling of the time, so any job fits. */
#ifndef GPUBLAS_TIMELINE_H
#define GPUBLAS_TIMELINE_H

#include <stdatomic.h>
#include <stdint.h>

#include "range.h"

enum { TIMELINE_ERAS = 28, TIMELINE_ERA_BITS = 15 };

struct timeline {
    _Atomic uint64_t ticks[(TIMELINE_ERAS << TIMELINE_ERA_BITS) / 64];
};

/* Times are nanoseconds from the timeline's start. */
void timeline_mark(struct timeline *timeline, struct range time);
int64_t timeline_covered(const struct timeline *timeline, int64_t until);

#endif
