#include "protection.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/base/pages.h"
#include "src/base/thread.h"
#include "src/base/tuning.h"
#include "src/gpu/parallel.h"

/* The kernel's interface, which older headers lack. */

struct region {
    uint64_t begin, end, categories;
};

struct scan {
    uint64_t size, flags, begin, end, walked_to;
    uint64_t regions, most_regions, most_pages;
    uint64_t inverted, all_of, any_of, reported;
};

struct protection_change {
    struct uffdio_range range;
    uint64_t is_protected;
};

#define SCAN_PAGES _IOWR('f', 16, struct scan)
#define CHANGE_PROTECTION _IOWR(UFFDIO, 6, struct protection_change)

enum { SCAN_FAILS_IF_UNREGISTERED = 2 };
enum { IS_REGISTERED = 1, IS_WRITTEN = 2, IS_PRESENT = 8, IS_HUGE = 64 };
enum { USER_MODE_ONLY = 1, COVERS_ABSENT_PAGES = 1 << 13, IS_ASYNCHRONOUS = 1 << 15 };

static int file = -1;
static struct file_identity identity;

int protection_file(void) {
    return descriptor_is_of(file, identity) ? file : -1;
}

bool protection_open(struct obstacle *obstacle) {
    file = descriptor_raised((int)syscall(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY));
    identity = identity_of_file(file);
    if (file < 0)
        return obstruct(obstacle, "userfaultfd is refused (%m); it needs Linux 6.7 or later");
    if (ioctl(file, UFFDIO_API,
              &(struct uffdio_api){UFFD_API, IS_ASYNCHRONOUS | COVERS_ABSENT_PAGES}) == 0)
        return true;
    protection_close();
    return obstruct(obstacle, "this kernel cannot report written pages; that needs Linux 6.7");
}

void protection_close(void) {
    if (protection_file() >= 0)
        close(file);
    file = -1;
}

static struct uffdio_range range_of(struct range pages) {
    return (struct uffdio_range){(uint64_t)pages.begin, (uint64_t)length(pages)};
}

static bool register_pages(struct range pages) {
    return ioctl(protection_file(), UFFDIO_REGISTER,
                 &(struct uffdio_register){range_of(pages), UFFDIO_REGISTER_MODE_WP}) == 0;
}

bool protection_register(struct range mappings, struct obstacle *obstacle) {
    return register_pages(mappings) ||
           obstruct(obstacle, "userfaultfd refuses the matrix's memory: %m");
}

bool protection_set(struct range pages, bool is_protected) {
    return ioctl(protection_file(), CHANGE_PROTECTION,
                 &(struct protection_change){range_of(pages), is_protected}) == 0;
}

bool pages_populate(struct range pages) {
    return madvise((void *)pages.begin, (size_t)length(pages), ADVICE_POPULATE_READ) == 0;
}

/* It is opened for each use, since the program may close it, and a child must have its own. */
static int open_page_map(void) {
    return open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
}

/* Stops at the first page that is in one of the categories, after `inverted` has flipped them.
 * The region is empty if there is none, and false is returned if a page is not registered. */
static bool find_page(int page_map, struct range pages, uint64_t inverted, uint64_t all_of,
                      uint64_t any_of, struct region *found) {
    *found = (struct region){(uint64_t)pages.end, (uint64_t)pages.end};
    struct scan scan = {sizeof scan,
                        SCAN_FAILS_IF_UNREGISTERED,
                        (uint64_t)pages.begin,
                        (uint64_t)pages.end,
                        .regions = (uintptr_t)found,
                        .most_regions = 1,
                        .most_pages = 1,
                        inverted,
                        all_of,
                        any_of,
                        all_of | any_of};
    int count = ioctl(page_map, SCAN_PAGES, &scan);
    return count > 0 || (count == 0 && scan.walked_to == scan.end);
}

/* The scan reads no page table. Registering again changes nothing, and fails for another's. */
bool protection_is_ours(struct range pages) {
    int page_map = open_page_map();
    struct region found;
    bool is_registered = find_page(page_map, pages, IS_REGISTERED, IS_REGISTERED, 0, &found) &&
                         found.begin == found.end;
    close(page_map);
    return is_registered && register_pages(pages);
}

struct look {
    struct range pages;
    struct copiers copiers;
    int page_map;
    atomic_uint states; /* a bit for each that a part has found */
};

static void look_at(struct look *look, struct range pages) {
    struct region found;
    if (length(pages) <= 0)
        return;
    if (!find_page(look->page_map, pages, IS_PRESENT, 0, IS_WRITTEN | IS_PRESENT, &found))
        look->states |= 1U << PAGES_REPLACED;
    else if (found.begin != found.end)
        look->states |= 1U << (found.categories & IS_PRESENT ? PAGES_WRITTEN : PAGES_ABSENT);
}

static void look_at_part(const void *context, struct range huge_pages) {
    struct look *look = *(struct look *const *)context;
    struct range part = {huge_pages.begin * HUGE_PAGE_BYTES, huge_pages.end * HUGE_PAGE_BYTES};
    look_at(look, intersect(part, look->pages));
}

/* One thread looks at huge pages in less time than another takes to wake. An array's first pages
 * are often small ones. */
static void pass_unchanged_huge_pages(struct look *look) {
    struct range rest = {round_up(look->pages.begin, HUGE_PAGE_BYTES), look->pages.end};
    struct region found;
    if (length(rest) > 0 && find_page(look->page_map, rest, IS_PRESENT | IS_HUGE, 0,
                                      IS_WRITTEN | IS_PRESENT | IS_HUGE, &found)) {
        look_at(look, (struct range){look->pages.begin, rest.begin});
        look->pages.begin = (int64_t)found.begin;
    }
}

static void close_page_map(void *given) {
    struct look *look = given;
    int page_map = look->page_map;
    look->page_map = -1;
    close(page_map);
}

static void share_look(void *given) {
    struct look *look = given;
    look->page_map = open_page_map();
    pass_unchanged_huge_pages(look);
    in_parallel(look->copiers,
                (struct range){look->pages.begin / HUGE_PAGE_BYTES,
                               ceil_div(look->pages.end, HUGE_PAGE_BYTES)},
                ceil_div(tuning.least_look_bytes, HUGE_PAGE_BYTES), look_at_part, &look,
                sizeof(struct look *));
    close_page_map(look);
}

enum pages_state pages_look(struct range pages, struct copiers copiers) {
    struct look look = {pages, copiers, -1, 1U << PAGES_UNCHANGED};
    if (length(pages) > 0)
        thread_guard(share_look, close_page_map, &look);
    return (enum pages_state)(31 - __builtin_clz(look.states));
}
