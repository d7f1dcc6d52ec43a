/* Each element of a row lies on a page of its own, and one core's TLB cannot hold them all. The
 * next row lies on the same pages, so each thread always takes the same slice. */
#include "copy.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "src/base/pages.h"
#include "src/base/settings.h"
#include "src/base/thread.h"
#include "src/gpu/copy_threads.h"
#include "src/route/cpus.h"
#include "src/route/loan.h"
#include "src/route/route.h"

enum {
    MOST_SLICES = 16,
    LEAST_SLICE = 128,
    LEAST_STEP_BYTES = 4096,
    ROWS_BEFORE_SHARING = 16,
    ROWS_PER_LOOK = 128,
    SPINS_PER_YIELD = 1024
};

enum slice_state { SLICE_DONE, SLICE_WAITS, SLICE_TAKEN };

static struct slice {
    _Alignas(64) _Atomic enum slice_state state;
    struct strided_copy copy;
} slices[MOST_SLICES];

static atomic_bool slices_in_use;

static inline void copy_elements(const struct strided_copy *copy, int64_t bytes) {
    const char *from = copy->from;
    char *to = copy->to;
    int64_t from_step = copy->from_step * bytes, to_step = copy->to_step * bytes;
    for (int64_t left = copy->count; left > 0; left--, from += from_step, to += to_step)
        memcpy(to, from, (size_t)bytes);
}

static bool take(struct slice *slice, enum slice_state next) {
    return slice->state == SLICE_WAITS &&
           atomic_compare_exchange_strong(&slice->state, &(enum slice_state){SLICE_WAITS}, next);
}

static void copy_slice(const struct strided_copy *copy) {
    if (copy->element_bytes == 4)
        copy_elements(copy, 4);
    else if (copy->element_bytes == 8)
        copy_elements(copy, 8);
    else
        copy_elements(copy, 16);
}

static bool help(int number) {
    struct slice *slice = &slices[number % MOST_SLICES];
    if (!take(slice, SLICE_TAKEN))
        return false;
    copy_slice(&slice->copy);
    atomic_store_explicit(&slice->state, SLICE_DONE, memory_order_release);
    return true;
}

/* Waits for the slices that other threads have, and copies or drops the rest. */
static void conclude(bool copies) {
    for (struct slice *slice = slices; slice < slices + MOST_SLICES; slice++)
        if (take(slice, SLICE_DONE) && copies)
            copy_slice(&slice->copy);
    for (struct slice *slice = slices; slice < slices + MOST_SLICES; slice++)
        for (unsigned spins = 1; slice->state != SLICE_DONE; spins++)
            spins % SPINS_PER_YIELD ? _mm_pause() : (void)sched_yield();
}

struct sharing {
    const struct strided_copy *copy;
    struct copiers copiers;
    bool has_slices;
};

static void abandon(void *given) {
    if (((struct sharing *)given)->has_slices) {
        conclude(false);
        slices_in_use = false;
    }
}

static void share(void *given) {
    struct sharing *sharing = given;
    const struct strided_copy *copy = sharing->copy;
    if (atomic_exchange(&slices_in_use, true)) {
        copy_slice(copy);
        return;
    }
    sharing->has_slices = true;
    int64_t threads = min64(sharing->copiers.threads, MOST_SLICES);
    int64_t each = max64(ceil_div(copy->count, threads), LEAST_SLICE);
    for (int64_t first = 0; first < copy->count; first += each) {
        struct slice *slice = &slices[first / each];
        slice->copy = *copy;
        slice->copy.from += first * copy->from_step * copy->element_bytes;
        slice->copy.to += first * copy->to_step * copy->element_bytes;
        slice->copy.count = min64(each, copy->count - first);
        atomic_store_explicit(&slice->state, SLICE_WAITS, memory_order_release);
    }
    copy_threads_call(sharing->copiers, WORK_STRIDED, help);
    conclude(true);
    sharing->has_slices = false;
    slices_in_use = false;
}

static void after_fork_in_child(void) {
    memset(slices, 0, sizeof slices);
    slices_in_use = false;
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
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

/* Looking at the CPUs costs as much as a row or two. */
static bool can_share(int64_t rows, const struct blas *blas, const struct cpu_speed *cpu) {
    static _Thread_local enum { ALONE, WITH_OWN_THREADS, ON_LOAN } way;
    if (loan_is_on())
        way = ON_LOAN;
    else if (rows % ROWS_PER_LOOK == ROWS_BEFORE_SHARING ||
             (way == ON_LOAN && rows % ROWS_BEFORE_SHARING == 0))
        way = !loan_briefly(blas, cpu) ? ALONE : loan_is_on() ? ON_LOAN : WITH_OWN_THREADS;
    return way == WITH_OWN_THREADS || loan_is_on();
}

bool share_copy(const struct strided_copy *copy, const struct blas *blas) {
    static pthread_once_t watching = PTHREAD_ONCE_INIT;
    int64_t rows = is_row(copy) ? rows_before(copy) : 0;
    if (rows < ROWS_BEFORE_SHARING || settings()->mode == MODE_CPU)
        return false;
    struct cpu_speed cpu = route_cpu_threads(blas);
    struct sharing sharing = {copy, {cpu.copy_threads, &process_cpus()->set}};
    if (sharing.copiers.threads == 1)
        return false;
    if (copy->to_step == 1)
        prepare_target(copy, rows);
    if (!can_share(rows, blas, &cpu))
        return false;
    pthread_once(&watching, watch_for_forks);
    thread_guard(share, abandon, &sharing);
    return true;
}
