#include "trace.h"

#include <nvtx3/nvToolsExt.h>

#include "settings.h"

void trace_begin(const char *name) {
    if (settings()->profiled)
        nvtxRangePushA(name);
}

void trace_end(void) {
    if (settings()->profiled)
        nvtxRangePop();
}
