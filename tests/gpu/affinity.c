/* affinity SCENARIO: while CPUs are short, each copy thread has a CPU other than the caller's. The
 * masks are mocked, to be those of a machine with many CPUs. */
#include <pthread.h>

#include "src/gpu/affinity.h"
#include "src/gpu/copy_threads.h"
#include "src/gpu/pace.h"
#include "tests/support/check.h"
#include "tests/support/probe.h"

static const int allowed[] = {2, 3, 5, 64, 65, 1023};
enum { THREADS = COUNT(allowed) };

static _Thread_local cpu_set_t mask; /* empty for all that are allowed */
static atomic_int current_cpu, changes;
static bool is_refused;

int sched_getcpu(void) {
    return current_cpu;
}

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset) {
    CHECK(pid == 0 && cpusetsize == sizeof mask);
    *cpuset = mask;
    for (int i = 0; i < THREADS && !CPU_COUNT(&mask); i++)
        CPU_SET(allowed[i], cpuset);
    return 0;
}

int sched_setaffinity(pid_t pid, size_t cpusetsize, const cpu_set_t *cpuset) {
    CHECK(pid == 0 && cpusetsize == sizeof mask && CPU_COUNT(cpuset) > 0);
    if (is_refused)
        return -1;
    mask = *cpuset;
    changes++;
    return 0;
}

enum { UNBOUND = -1, UNSEEN = -2 };

static int bound_cpu(void) {
    if (CPU_COUNT(&mask) == 0 || CPU_COUNT(&mask) == THREADS)
        return UNBOUND;
    for (int i = 0; i < THREADS; i++)
        if (CPU_COUNT(&mask) == 1 && CPU_ISSET(allowed[i], &mask))
            return allowed[i];
    return UNSEEN;
}

static atomic_int cpu_of[THREADS];

/* By claiming to have worked, the threads stay awake, and so never count the machine's load. */
static bool note_cpu(int number) {
    cpu_of[number] = bound_cpu();
    sleep_milliseconds(1);
    return true;
}

static bool all_differ(void) {
    for (int i = 0; i < THREADS; i++)
        for (int j = 0; j < i; j++)
            if (cpu_of[i] < 0 || cpu_of[i] == cpu_of[j])
                return false;
    return true;
}

static void call_from(int cpu) {
    cpu_of[0] = current_cpu = cpu;
    pace_set(true);
    copy_threads_call((struct copiers){THREADS}, WORK_STAGING, note_cpu, THREADS);
    AWAIT(all_differ());
}

static void threads_make_way_for_each_caller(void) {
    call_from(5);
    for (int i = 0; i < THREADS; i++) {
        changes = 0;
        call_from(allowed[i]);
        CHECK(changes <= 2);
    }
    pace_set(false);
    for (int i = 1; i < THREADS; i++)
        AWAIT(cpu_of[i] == UNBOUND);
}

static void *stand_in(void *unused) {
    copy_threads_stand_in();
    return unused;
}

static void borrowed_threads_are_not_bound(void) {
    pthread_t thread;
    cpu_of[1] = UNSEEN;
    pace_set(true);
    copy_threads_relieve(true);
    copy_threads_call((struct copiers){THREADS}, WORK_STAGING, note_cpu, THREADS);
    CHECK(!pthread_create(&thread, NULL, stand_in, NULL));
    AWAIT(cpu_of[1] != UNSEEN);
    copy_threads_relieve(false);
    pthread_join(thread, NULL);
    CHECK(changes == 0);
}

static void a_mask_from_outside_holds(void) {
    struct affinity affinity = affinity_of_thread(3);
    affinity_avoid(&affinity, 2);
    CHECK(bound_cpu() == 64);
    CPU_ZERO(&mask);
    CPU_SET(3, &mask);
    CPU_SET(5, &mask);
    affinity_avoid(&affinity, 5);
    CHECK(bound_cpu() == 3);
    affinity_avoid(&affinity, -1);
    CHECK(CPU_COUNT(&mask) == 2 && CPU_ISSET(3, &mask) && CPU_ISSET(5, &mask));
}

static void count_from_64(void) {
    struct affinity affinity = affinity_of_thread(1);
    affinity_avoid(&affinity, 64);
    CHECK(bound_cpu() == 65 && !pace_is_on());
}

static void a_child_starts_from_its_own_cpu(void) {
    call_from(2);
    in_child(count_from_64);
}

static void a_refusal_loses_no_cpus(void) {
    struct affinity affinity = affinity_of_thread(1);
    affinity_avoid(&affinity, 2);
    is_refused = true;
    affinity_avoid(&affinity, 3);
    CHECK(bound_cpu() == 3);
    is_refused = false;
    affinity_avoid(&affinity, -1);
    CHECK(bound_cpu() == UNBOUND);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(threads_make_way_for_each_caller), SCENARIO(borrowed_threads_are_not_bound),
        SCENARIO(a_mask_from_outside_holds), SCENARIO(a_refusal_loses_no_cpus),
        SCENARIO(a_child_starts_from_its_own_cpu)};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
