/* Remembers, for each symbol and calling object, where forwarded calls go. */
#ifndef GPUBLAS_BINDING_H
#define GPUBLAS_BINDING_H

#include <stdatomic.h>
#include <stddef.h>

#include "blas.h"

struct binding {
    /* The code addresses it serves. Empty once the caller is unloaded, or if we would not hear of
     * that, since another may take its place. It is then known by its size and path, more slowly.
     */
    uintptr_t start;
    _Atomic uintptr_t span;
    void *function; /* NULL if no CPU BLAS has it */
    bool wide;
    struct binding *next;
    uintptr_t caller_size;
    unsigned long long loads; /* if not zero, it holds only until something else is loaded */
    struct blas blas;
    char caller_path[];
};

/* Entries are never removed or locked, so a look-up is safe in any thread and after a fork. */
typedef _Atomic(struct binding *) binding_list;

/* `computable` says that gpublas can do without the symbol. */
struct binding *binding_search(binding_list *list, const char *symbol, bool computable,
                               const void *caller);

static inline struct binding *binding_for(binding_list *list, const char *symbol, bool computable,
                                          const void *caller) {
    struct binding *binding = atomic_load_explicit(list, memory_order_acquire);
    for (; binding; binding = binding->next)
        if ((uintptr_t)caller - binding->start <
            atomic_load_explicit(&binding->span, memory_order_relaxed))
            return binding;
    return binding_search(list, symbol, computable, caller);
}

#endif
