/* Gives a fresh result its pages ahead of the merges. Those would fault page by page, and several
 * threads would each clear the same huge page. */
#ifndef GPUBLAS_PREFAULT_H
#define GPUBLAS_PREFAULT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Addresses, on pages' boundaries. */
struct prefault {
    _Atomic uintptr_t next, end;
};

/* All of this memory is going to be written. Nothing is done if it has been touched before. */
void prefault_begin(struct prefault *prefault, const void *data, int64_t bytes);

static inline bool prefault_is_pending(const struct prefault *prefault) {
    return prefault->next < prefault->end;
}

/* Any thread may call this. False if nothing was left. */
bool prefault_some(struct prefault *prefault);

static inline void prefault_cancel(struct prefault *prefault) {
    prefault->end = 0;
}

#endif
