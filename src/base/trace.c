#include "trace.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include "settings.h"

static void initialise(void) {
    nvtxInitialize(NULL);
}

/* NVTX would start itself, but threads that meet there race on a plain flag. */
void trace_begin(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!settings()->profiled)
        return;
    pthread_once(&once, initialise);
    nvtxRangePushA(name);
}

void trace_end(void) {
    if (settings()->profiled)
        nvtxRangePop();
}
