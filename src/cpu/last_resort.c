#include "last_resort.h"

#include <stdlib.h>
#include <unistd.h>

#include "src/base/log.h"

void exit_for_missing(const char *symbol) {
    log_warning(
        "no CPU BLAS has %s, so the call cannot be computed; install OpenBLAS (libopenblas0 "
        "with apt, openblas with dnf), or name a BLAS library in GPUBLAS_BLAS",
        symbol);
    _exit(127);
}

void exit_out_of_memory(void) {
    log_warning("there is no memory left, so the call cannot be computed");
    _exit(127);
}

void *allocate_or_exit(size_t bytes) {
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        exit_out_of_memory();
    return memory;
}
