#include "host.h"

#include <fenv.h>
#include <float.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/platform/x86.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "range.h"

#define CORE_HERTZ 2.6e9 /* what a fast server core sustains in gemm, at its peak flops a cycle */

enum { DEFAULT_MXCSR = 0x1f80 };

/* Reads up to two numbers from the start of a file; those it lacks are zero. */
static void read_numbers(const char *path, int64_t numbers[2]) {
    char text[64] = "", *rest;
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(text, sizeof text, file))
            text[0] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

int64_t host_read_number(const char *format, ...) {
    char path[PATH_MAX];
    int64_t numbers[2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    read_numbers(path, numbers);
    return numbers[0];
}

static int64_t group_quota(const char *root, const char *group, bool unified) {
    int64_t limit[2]; /* time allowed, and per how much time */
    if (unified) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s/cpu.max", root, group);
        read_numbers(path, limit);
    } else {
        limit[0] = host_read_number("%s/cpu%s/cpu.cfs_quota_us", root, group);
        limit[1] = host_read_number("%s/cpu%s/cpu.cfs_period_us", root, group);
    }
    return limit[0] > 0 && limit[1] > 0 ? max64(1, limit[0] / limit[1]) : INT_MAX;
}

int host_cpu_quota(const char *membership, const char *root) {
    FILE *file = fopen(membership, "re");
    int64_t quota = INT_MAX;
    char line[PATH_MAX / 2];
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group ||
            (*controllers && !strstr(controllers, "cpu,") && strcmp(controllers, "cpu") != 0))
            continue;
        /* A limit on any enclosing group applies too. */
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            quota = min64(quota, group_quota(root, group, !*controllers));
        }
    }
    if (file)
        fclose(file);
    return quota == INT_MAX ? 0 : (int)quota;
}

static struct host host;

static void describe(void) {
    int online = (int)max64(1, sysconf(_SC_NPROCESSORS_ONLN));
    int quota = host_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    cpu_set_t mask;
    host.allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : online;
    host.quota = quota ? quota : online;
    host.cores =
        (int)ceil_div(online, host_read_number("/sys/devices/system/cpu/smt/active") ? 2 : 1);
    host.core_peak = CORE_HERTZ * (CPU_FEATURE_ACTIVE(AVX512F) ? 32 : 16);
}

const struct host *host_description(void) {
    static pthread_once_t described = PTHREAD_ONCE_INIT;
    pthread_once(&described, describe);
    return &host;
}

sigset_t host_block_signals(void) {
    sigset_t all, before;
    sigfillset(&all);
    /* Faults must still reach the program's handlers, which may be how it maps its memory. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

void host_restore_signals(const sigset_t *mask) {
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

bool host_start_thread(void *(*run)(void *), const char *name) {
    pthread_t thread;
    sigset_t mask = host_block_signals();
    bool started = pthread_create(&thread, NULL, run, NULL) == 0;
    host_restore_signals(&mask);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

bool host_rounds_to_nearest(void) {
    return _MM_GET_ROUNDING_MODE() == _MM_ROUND_NEAREST;
}

unsigned host_enter_default_float_state(void) {
    unsigned state = _mm_getcsr();
    _mm_setcsr(DEFAULT_MXCSR);
    return state;
}

void host_restore_float_state(unsigned state) {
    _mm_setcsr(state);
}

/* feraiseexcept would load libm into every program, and raises overflow in the x87 unit. */
void host_raise_exceptions(int exceptions) {
    volatile double zero = 0, largest = DBL_MAX;
    if (exceptions & FE_OVERFLOW)
        largest *= 2;
    if (exceptions & FE_DIVBYZERO)
        largest = 1 / zero;
    if (exceptions & FE_INVALID)
        largest = 0 / zero;
}
