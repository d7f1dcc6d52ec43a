#include "timeline.h"

enum { FIRST_TICK_BITS = 14, ERA_TICKS = 1 << TIMELINE_ERA_BITS };

/* Ticks are numbered as floating-point numbers are: the era is the exponent. */
static int64_t tick_at(int64_t time) {
    int64_t fine = max64(time, 0) >> FIRST_TICK_BITS;
    int shift = 63 - __builtin_clzll((uint64_t)fine | ERA_TICKS) - TIMELINE_ERA_BITS;
    return min64((int64_t)shift * ERA_TICKS + (fine >> shift), (int64_t)TIMELINE_ERAS * ERA_TICKS);
}

void timeline_mark(struct timeline *timeline, struct range time) {
    for (int64_t tick = tick_at(time.begin), end = tick_at(time.end); tick < end;) {
        int64_t count = min64(end - tick, 64 - tick % 64);
        timeline->ticks[tick / 64] |= UINT64_MAX >> (64 - count) << tick % 64;
        tick += count;
    }
}

int64_t timeline_covered(const struct timeline *timeline, int64_t until) {
    int64_t covered = 0;
    for (int64_t tick = 0, end = tick_at(until); tick < end; tick += 64)
        covered += (int64_t)__builtin_popcountll(timeline->ticks[tick / 64])
                   << (FIRST_TICK_BITS + max64(0, tick / ERA_TICKS - 1));
    return min64(covered, until);
}
