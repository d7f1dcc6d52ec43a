#include "backup.h"

#include <sys/mman.h>

#include "src/base/pages.h"
#define TOUCHED_BYTES (16 * KIB) /* the least that a copy thread takes at a time */

static int64_t bytes_of(struct matrix a) {
    return a.rows * a.cols * element_bytes(a.type);
}

/* Threads that meet on a new huge page each clear one, so first one thread touches each. */
static void touch_pages(struct matrix_stream *up, struct matrix backup, struct matrix unused) {
    static char zeros[TOUCHED_BYTES];
    int64_t size = element_bytes(TYPE_D), rows = TOUCHED_BYTES / size;
    int64_t pages = min64(bytes_of(backup) / HUGE_PAGE_BYTES, bytes_of(unused) / TOUCHED_BYTES);
    matrix_upload_and_keep(
        up, host_matrix(TYPE_D, zeros, rows, pages, 0),
        (struct matrix){unused.address, rows, pages, rows, TYPE_D},
        host_matrix(TYPE_D, (void *)backup.address, rows, pages, HUGE_PAGE_BYTES / size));
    matrix_host_wait(up, matrix_mark(up));
}

struct matrix backup_open(struct matrix_stream *up, struct matrix host, struct matrix unused) {
    size_t bytes = (size_t)bytes_of(host);
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return (struct matrix){0};
    madvise(pages, bytes, MADV_HUGEPAGE);
    struct matrix backup = host;
    backup.address = (uintptr_t)pages;
    backup.ld = host.transposed ? host.cols : host.rows;
    touch_pages(up, backup, unused);
    return backup;
}

void backup_close(struct matrix backup) {
    if (backup.address)
        munmap((void *)backup.address, (size_t)bytes_of(backup));
}
