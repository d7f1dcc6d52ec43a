#include "pace.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "src/base/host.h"
#include "src/base/thread.h"

/* Linux adds up to 50 us to each nap. */
enum { SPIN_NS = 60000, NAP_NS = 35000, RECOUNT_NS = 2000000 };

static atomic_int caller_cpu = -1;
static _Atomic int64_t counted_at;

/* The file's fourth field is "runnable/all". */
int runnable_threads(void) {
    char text[128] = "";
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    ssize_t count = file < 0 ? 0 : read(file, text, sizeof text - 1);
    if (file >= 0)
        close(file);
    pthread_setcancelstate(cancel_state, NULL);
    const char *field = count > 0 ? memrchr(text, ' ', strcspn(text, "/")) : NULL;
    return field ? (int)strtol(field, NULL, 10) : 0;
}

void pace_set(bool on) {
    int cpu = on ? sched_getcpu() : -1;
    if (on)
        counted_at = clock_nanoseconds();
    if (caller_cpu != cpu)
        caller_cpu = cpu;
}

bool pace_is_on(void) {
    return caller_cpu >= 0;
}

int pace_caller_cpu(void) {
    return caller_cpu;
}

bool pace_nap_if_due(bool has_just_worked) {
    static _Thread_local int64_t spins_since;
    if (!pace_is_on())
        return false;
    int64_t now = clock_nanoseconds(), counted = counted_at;
    if (has_just_worked)
        spins_since = now;
    if (now - spins_since < SPIN_NS)
        return true;
    if (now - counted > RECOUNT_NS && atomic_compare_exchange_strong(&counted_at, &counted, now) &&
        runnable_threads() < host_description()->online)
        caller_cpu = -1;
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    spins_since = clock_nanoseconds();
    return true;
}
