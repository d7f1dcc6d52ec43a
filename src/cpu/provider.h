/* Finds the CPU BLAS that a caller would have reached without gpublas. */
#ifndef GPUBLAS_PROVIDER_H
#define GPUBLAS_PROVIDER_H

#include <link.h>
#include <stdbool.h>

struct provider {
    void *function; /* NULL if no library has it */
    void *library;  /* a handle that is never closed, so the function stays mapped */
    bool wide;      /* its plain names take 64-bit integers */
    bool universal; /* every caller gets this answer */
    bool guessed;   /* a library loaded later could be the better answer */
};

/* `caller` may be NULL. With `may_load`, the system's BLAS is loaded if no other has the symbol. */
struct provider provider_find(const char *symbol, const struct link_map *caller, bool may_load);

/* A symbol in a library or those it was linked with, unless that leads back to gpublas. */
void *provider_symbol(void *library, const char *symbol);

/* Prints the cause and the cure and exits with 127, as the loader does for a missing symbol. */
_Noreturn void provider_missing(const char *symbol);
_Noreturn void provider_out_of_memory(void);

#endif
