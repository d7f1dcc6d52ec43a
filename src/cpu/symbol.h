/* What dlsym would do, without the loader's locks. A library is a handle, as from dlopen. None of
 * these finds a function of gpublas's, or one that may call it. */
#ifndef GPUBLAS_SYMBOL_H
#define GPUBLAS_SYMBOL_H

#include "object.h"

struct found {
    void *function; /* NULL if there is none */
    void *library;  /* the one that defines it */
};

/* Runs the resolver of an indirect function, so the library must be ready for use. */
struct found found_from(struct definition definition);

/* The first of these names, which end with NULL, that the library or one that it needs defines. */
struct found symbol_in_library(void *library, const char *const *names);

/* The same, where the loader looks for an object's symbols. Without an object, the program's. */
struct found symbol_in_scope(void *object, const char *const *names);

/* The index-th definition among all objects, in load order. Those that were put ahead of us at the
 * start are left out: a call that passed them was handed to us by them. */
struct found symbol_anywhere(const char *name, int index);

/* A function in any loaded object. */
struct found loaded_symbol(const char *name);

/* The addresses that a library occupies. */
struct range library_extent(void *library);

bool definition_is_loaded(struct definition definition);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
