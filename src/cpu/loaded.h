/* Questions about the objects that the dynamic loader has loaded. */
#ifndef GPUBLAS_LOADED_H
#define GPUBLAS_LOADED_H

#include <link.h>
#include <stdbool.h>

/* NULL for an address outside any object, as in code made at run time. */
const struct link_map *object_at(const void *address);

bool object_precedes(const struct link_map *first, const struct link_map *second);

/* The object whose loading brought this one in: the program, or the one named to dlopen. */
const struct link_map *object_root(const struct link_map *object);
bool object_is_program(const struct link_map *object);

/* The name of the index-th library that the object was linked with, or NULL. */
const char *object_needed(const struct link_map *object, int index);

/* Whether the object's symbol table names this symbol. */
bool object_mentions(const struct link_map *object, const char *symbol);

/* Has `notice` called when the object is unloaded, and perhaps at exit. False if it cannot be. */
bool object_on_unload(const struct link_map *object, void (*notice)(void *), void *context);

/* A copy of the index-th library's path, in load order; NULL past the last. */
char *loaded_library(int index);

/* Grows whenever anything is loaded. */
unsigned long long loaded_count(void);

#endif
