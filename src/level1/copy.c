/* Each element of a row lies on a page of its own, and one core's TLB cannot hold them all. The
 * next row lies on the same pages, so each thread always takes the same slice. */
#include "copy.h"

#include <string.h>
#include <sys/mman.h>

#include "src/base/pages.h"
#include "src/base/settings.h"
#include "src/gpu/parallel.h"
#include "src/route/cpus.h"
#include "src/route/route.h"

enum { LEAST_SLICE = 128, LEAST_STEP_BYTES = 4096, ROWS_BEFORE_SHARING = 16, ROWS_PER_LOOK = 128 };

/* A strided_copy, small enough for in_parallel. */
struct row {
    const char *from;
    char *to;
    int32_t from_step, to_step, element_bytes;
};

static inline void copy_elements(const struct row *row, struct range part, int64_t bytes) {
    int64_t from_step = row->from_step * bytes, to_step = row->to_step * bytes;
    const char *from = row->from + part.begin * from_step;
    char *to = row->to + part.begin * to_step;
    for (int64_t left = length(part); left > 0; left--, from += from_step, to += to_step)
        memcpy(to, from, (size_t)bytes);
}

static void copy_slice(const void *context, struct range part) {
    const struct row *row = context;
    if (row->element_bytes == 4)
        copy_elements(row, part, 4);
    else if (row->element_bytes == 8)
        copy_elements(row, part, 8);
    else
        copy_elements(row, part, 16);
}

/* A lone row is not worth waking anyone. Returns how many came just before this one. */
static int64_t rows_before(const struct strided_copy *copy) {
    static _Thread_local uintptr_t expected;
    static _Thread_local int64_t rows;
    uintptr_t row = (uintptr_t)(copy->from_step > copy->to_step ? copy->from : copy->to);
    rows = row == expected ? rows + 1 : 0;
    expected = row + (uintptr_t)copy->element_bytes;
    return rows;
}

static struct range extent(const char *first, int64_t step, const struct strided_copy *copy) {
    return (struct range){(intptr_t)first,
                          (intptr_t)first + (step * (copy->count - 1) + 1) * copy->element_bytes};
}

/* To or from a column that lies elsewhere. */
static bool is_row(const struct strided_copy *copy) {
    int64_t step = max64(copy->from_step, copy->to_step);
    return min64(copy->from_step, copy->to_step) == 1 && step <= INT32_MAX / 16 &&
           copy->count <= INT32_MAX && step * copy->element_bytes >= LEAST_STEP_BYTES &&
           length(intersect(extent(copy->from, copy->from_step, copy),
                            extent(copy->to, copy->to_step, copy))) == 0;
}

/* Rows that are gathered end to end into fresh memory fill a huge page in a few calls. Its first
 * small page is one that this copy writes. */
static void prepare_target(const struct strided_copy *copy, int64_t rows) {
    static _Thread_local int64_t last_end;
    struct range target = extent(copy->to, 1, copy);
    int64_t boundary = round_up(target.begin, HUGE_PAGE_BYTES);
    bool goes_on = target.begin == last_end &&
                   (copy->from_step - rows - 1) * length(target) >= HUGE_PAGE_BYTES;
    last_end = target.end;
    if (goes_on && boundary < target.end && page_is_fresh(boundary) &&
        madvise((void *)boundary, HUGE_PAGE_BYTES, MADV_HUGEPAGE) == 0)
        madvise((void *)boundary, PAGE_BYTES, ADVICE_POPULATE_WRITE);
}

/* A thread without a CPU would hold up every row. Looking costs as much as a row or two. A
 * user who has set the count of threads gets them in any case. */
static bool are_cpus_free(int64_t rows, const struct cpu_speed *cpu) {
    static _Thread_local bool are_free;
    if (rows % ROWS_PER_LOOK == ROWS_BEFORE_SHARING)
        are_free = settings()->threads ||
                   cpus_in_use() + cpus_needed(cpu->copy_threads) <= host_description()->online;
    return are_free;
}

bool share_copy(const struct strided_copy *copy, const struct blas *blas) {
    int64_t rows = is_row(copy) ? rows_before(copy) : 0;
    if (rows < ROWS_BEFORE_SHARING || settings()->mode == MODE_CPU)
        return false;
    struct cpu_speed cpu = route_cpu_threads(blas);
    if (cpu.copy_threads == 1 || !route_has_gpu())
        return false;
    if (copy->to_step == 1)
        prepare_target(copy, rows);
    if (!are_cpus_free(rows, &cpu))
        return false;
    struct row row = {copy->from, copy->to, (int32_t)copy->from_step, (int32_t)copy->to_step,
                      (int32_t)copy->element_bytes};
    in_parallel(route_copiers(&cpu), (struct range){0, copy->count}, LEAST_SLICE, copy_slice, &row,
                sizeof row);
    return true;
}
