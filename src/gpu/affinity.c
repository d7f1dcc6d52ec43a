#include "affinity.h"

#include <stdatomic.h>

/* Counting from the first caller's CPU spreads processes over a large machine, and a later caller
 * displaces only one thread. */
static atomic_int origin = -1;

/* The set's CPU so many places on from the origin, going round. */
static int cpu_at(const cpu_set_t *set, int places) {
    places %= CPU_COUNT(set);
    for (int cpu = origin;; cpu = (cpu + 1) % CPU_SETSIZE)
        if (CPU_ISSET(cpu, set) && places-- == 0)
            return cpu;
}

void affinity_avoid(struct affinity *affinity, int caller_cpu) {
    cpu_set_t now;
    if (caller_cpu == affinity->caller_cpu || affinity->index == 0)
        return;
    affinity->caller_cpu = caller_cpu;
    if (sched_getaffinity(0, sizeof now, &now) != 0)
        return;
    if (!CPU_EQUAL(&now, &affinity->in_force))
        affinity->given = now; /* at first, or since by someone else, as with taskset */
    affinity->in_force = affinity->given;
    if (caller_cpu >= 0) {
        atomic_compare_exchange_strong(&origin, &(int){-1}, caller_cpu);
        int cpu = cpu_at(&affinity->given, affinity->index);
        cpu = cpu == caller_cpu ? cpu_at(&affinity->given, 0) : cpu;
        CPU_ZERO(&affinity->in_force);
        CPU_SET(cpu, &affinity->in_force);
    }
    if (!CPU_EQUAL(&now, &affinity->in_force) &&
        sched_setaffinity(0, sizeof now, &affinity->in_force) != 0)
        affinity->in_force = now;
}

void affinity_forget(void) {
    origin = -1;
}
