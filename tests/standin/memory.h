/* Device memory and pinned memory. The driver's lock guards them. */
#ifndef GPUBLAS_MEMORY_H
#define GPUBLAS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

enum memory_kind { DEVICE_MEMORY, PINNED_MEMORY };

/* Poisoned with NaNs, between two pages that fault. */
char *memory_allocate(size_t bytes);
void memory_pin(char *start, size_t bytes);

/* Returns its size. */
size_t memory_release(enum memory_kind kind, char *start);

/* Whether it lies in one allocation. */
bool memory_holds(enum memory_kind kind, const char *start, size_t bytes);

#endif
