#include "prefault.h"

#include <sys/mman.h>

#include "src/base/pages.h"

/* glibc maps so large a block by itself, so advice about it ends when it is freed. */
#define OWN_MAPPING_BYTES (32 * MIB)

void prefault_begin(struct prefault *prefault, const void *data, int64_t bytes) {
    int64_t begin = round_up((intptr_t)data, HUGE_PAGE_BYTES);
    int64_t end = ((intptr_t)data + bytes) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if (end - begin < 2 * HUGE_PAGE_BYTES || !page_is_fresh(end - PAGE_BYTES))
        return;
    if (bytes >= OWN_MAPPING_BYTES)
        madvise((void *)begin, (size_t)(end - begin), MADV_HUGEPAGE);
    prefault->next = (uintptr_t)begin;
    prefault->end = (uintptr_t)end;
}

bool prefault_some(struct prefault *prefault) {
    uintptr_t next = prefault->next;
    while (next < prefault->end) {
        if (atomic_compare_exchange_weak(&prefault->next, &next, next + HUGE_PAGE_BYTES)) {
            madvise((void *)next, HUGE_PAGE_BYTES, ADVICE_POPULATE_WRITE);
            return true;
        }
    }
    return false;
}
