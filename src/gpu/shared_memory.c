#include "shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/pages.h"

/* Huge pages can be mapped only at such an address. */
static char *map_aligned(int file, size_t bytes) {
    bytes = (size_t)round_up((int64_t)bytes, PAGE_BYTES);
    char *room = mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)room % HUGE_PAGE_BYTES;
    char *pages =
        mmap(room + before, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
    if (pages == MAP_FAILED) {
        munmap(room, bytes + HUGE_PAGE_BYTES);
        return NULL;
    }
    munmap(room, before);
    munmap(pages + bytes, HUGE_PAGE_BYTES - before);
    madvise(pages, bytes, MADV_DONTFORK);
    madvise(pages, bytes, MADV_DONTDUMP);
    return pages;
}

void *shared_memory_map(int file, size_t bytes) {
    char *pages = map_aligned(file, bytes);
    if (pages)
        madvise(pages, bytes, ADVICE_POPULATE_WRITE);
    return pages;
}

/* Sealed, because a caller that shrank it could make the agent fault. Most systems give shared
 * memory huge pages only by collapsing a range that has a page in it. */
int shared_memory_create(size_t bytes, void **mapping) {
    int file = memfd_create("gpublas", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0)
        return -1;
    char *pages = NULL;
    if (ftruncate(file, (off_t)bytes) == 0 &&
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        pages = map_aligned(file, bytes);
    if (!(*mapping = pages)) {
        close(file);
        return -1;
    }
    for (size_t at = 0; at < bytes; at += PAGE_BYTES) {
        *(volatile char *)(pages + at) = 0;
        if (at % HUGE_PAGE_BYTES == 0 && at + HUGE_PAGE_BYTES <= bytes)
            madvise(pages + at, HUGE_PAGE_BYTES, ADVICE_COLLAPSE);
    }
    return file;
}
