#include "cpus.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/base/host.h"
#include "src/base/thread.h"
#include "src/cpu/symbol.h"
#include "src/gpu/copy_threads.h"
#include "src/gpu/pace.h"

static _Atomic(const struct cpus *) known;

static void add_threads(cpu_set_t *set) {
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; threads && (entry = readdir(threads));) {
        cpu_set_t mask;
        if (sched_getaffinity((pid_t)strtol(entry->d_name, NULL, 10), sizeof mask, &mask) == 0)
            CPU_OR(set, set, &mask);
    }
    if (threads)
        closedir(threads);
}

/* OpenMP binds the first thread as it loads. Its places are then the only record of the mask that
 * the process started with. */
static bool add_places(cpu_set_t *set) {
    if (!getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY") &&
        !getenv("KMP_AFFINITY"))
        return false;
    int (*count_places)(void) = (int (*)(void))loaded_symbol("omp_get_num_places").function;
    int (*count_cpus)(int) = (int (*)(int))loaded_symbol("omp_get_place_num_procs").function;
    void (*list_cpus)(int, int *) =
        (void (*)(int, int *))loaded_symbol("omp_get_place_proc_ids").function;
    int places = count_places && count_cpus && list_cpus ? count_places() : 0;
    for (int place = 0; place < places; place++) {
        int count = count_cpus(place), *cpus = calloc((size_t)count + 1, sizeof *cpus);
        if (cpus)
            list_cpus(place, cpus);
        for (int i = 0; cpus && i < count; i++)
            CPU_SET(cpus[i], set);
        free(cpus);
    }
    return places > 1;
}

/* A worker may bind itself after the fork. */
static void forget(void) {
    free((void *)atomic_exchange(&known, NULL));
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, forget);
}

static void find(struct cpus *cpus) {
    sched_getaffinity(0, sizeof cpus->set, &cpus->set);
    if (CPU_COUNT(&cpus->set) < host_description()->online) {
        add_threads(&cpus->set);
        cpus->bound_by_openmp = add_places(&cpus->set);
    }
    cpus->count = CPU_COUNT(&cpus->set) ? CPU_COUNT(&cpus->set) : host_description()->online;
}

const struct cpus *process_cpus(void) {
    static pthread_once_t watching = PTHREAD_ONCE_INIT;
    static const struct cpus one = {.count = 1};
    const struct cpus *first = known;
    if (first)
        return first;
    sigset_t mask = thread_block_signals();
    pthread_once(&watching, watch_for_forks);
    struct cpus *cpus = calloc(1, sizeof *cpus);
    if (cpus)
        find(cpus);
    if (atomic_compare_exchange_strong(&known, &first, cpus))
        first = cpus;
    else
        free(cpus);
    thread_restore_signals(&mask);
    return first ? first : &one;
}

int cpus_in_use(void) {
    return runnable_threads() - copy_threads_awake();
}
