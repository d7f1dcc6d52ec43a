#include "prefault.h"

#include <sys/mman.h>

#include "src/base/pages.h"

/* glibc maps so large a block by itself, so advice about it ends when it is freed. */
#define OWN_MAPPING_BYTES (32 * MIB)

/* A small result may be a part of a large array, and so lie on a huge page too. */
#define LEAST_BYTES (256 * KIB)

void prefault_begin(struct prefault *prefault, const void *data, int64_t bytes) {
    int64_t begin = round_up((intptr_t)data, PAGE_BYTES);
    int64_t end = ((intptr_t)data + bytes) / PAGE_BYTES * PAGE_BYTES;
    if (bytes < LEAST_BYTES || !page_is_fresh(end - PAGE_BYTES))
        return;
    if (bytes >= OWN_MAPPING_BYTES)
        madvise((void *)begin, (size_t)(end - begin), MADV_HUGEPAGE);
    prefault->next = (uintptr_t)begin;
    prefault->end = (uintptr_t)end;
}

bool prefault_some(struct prefault *prefault) {
    uintptr_t next = prefault->next, end;
    while (next < (end = prefault->end)) {
        uintptr_t after =
            (uintptr_t)min64(round_up((int64_t)next + 1, HUGE_PAGE_BYTES), (int64_t)end);
        if (atomic_compare_exchange_weak(&prefault->next, &next, after)) {
            madvise((void *)next, after - next, ADVICE_POPULATE_WRITE);
            return true;
        }
    }
    return false;
}
