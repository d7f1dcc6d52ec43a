#include "staging.h"

#include <semaphore.h>

#include "copy.h"
#include "host.h"
#include "merge.h"
#include "trace.h"

int knob[16] = {0, 0, 512, 128, 4000, 1, 32, 0};
enum { QUEUE_CHUNKS = 4096 };
#define CHUNK_BYTES (knob[3] * KIB / SCALE_DOWN)
#define SPINS knob[4] /* waking a thread takes as long as copying several chunks, so it spins a little first */

static struct {
    _Alignas(64) _Atomic int64_t head;
    _Alignas(64) _Atomic int64_t tail;
    _Atomic(struct copy *) chunks[QUEUE_CHUNKS];
    _Alignas(64) atomic_int awake;
    atomic_int allowed;
    int started;
    bool ready;
    sem_t alarm;
} pool;

static void stage(const struct transfer *transfer, struct range columns, char *to) {
    const char *from = transfer->from.data + columns.begin * transfer->from.pitch;
    int64_t width = transfer->from.width;
    if (width == transfer->pitch && width == transfer->from.pitch) {
        copy_in(to, from, width * length(columns));
    } else {
        for (int64_t left = length(columns); left > 0; left--) {
            if (left > 1)
                prefetch_run(from + transfer->from.pitch, width, true);
            copy_in(to, from, width);
            to += transfer->pitch;
            from += transfer->from.pitch;
        }
    }
    copy_fence();
}

static void copy_chunk(struct copy *copy) {
    const struct transfer *transfer = &copy->step->transfer;
    int64_t first = atomic_fetch_add(&copy->claimed, 1) * copy->chunk_columns;
    struct range columns = {first, min64(first + copy->chunk_columns, transfer->columns)};
    char *pinned = copy->pinned + first * transfer->pitch;
    if (copy->step->lane == LANE_UP) {
        trace_begin("stage");
        stage(transfer, columns, pinned);
    } else {
        trace_begin("merge");
        int64_t origin = transfer->to.block[RIGHT].begin;
        struct range block[2] = {transfer->to.block[LEFT],
                                 {origin + columns.begin, origin + columns.end}};
        merge(&transfer->to.c, block, pinned, transfer->pitch, output_transfer_size(&transfer->to.c));
    }
    trace_end();
    atomic_fetch_sub(&copy->unfinished, 1);
}

bool staging_help(void) {
    int64_t head = pool.head;
    while (head < pool.tail) {
        struct copy *copy = pool.chunks[head % QUEUE_CHUNKS];
        if (atomic_compare_exchange_weak(&pool.head, &head, head + 1)) {
            copy_chunk(copy);
            return true;
        }
    }
    return false;
}

/* A missed wake-up only costs time: the submitting thread copies whatever nobody else does. */
static void wake_two(void) {
    for (int woken = 0; woken < 2; woken++) {
        int awake = pool.awake;
        if (awake >= pool.allowed || pool.tail - pool.head <= 1)
            return;
        if (atomic_compare_exchange_strong(&pool.awake, &awake, awake + 1))
            sem_post(&pool.alarm);
    }
}

/* Each woken thread wakes others, so the submitter does not pay for waking them all. */
static void *work(void *unused) {
    (void)unused;
    host_enter_default_float_state();
    for (;;) {
        if (sem_wait(&pool.alarm) != 0)
            continue;
        wake_two();
        for (int idle = 0; idle < SPINS; idle++) {
            if (staging_help())
                idle = 0;
            else
                _mm_pause();
        }
        atomic_fetch_sub(&pool.awake, 1);
    }
    return NULL;
}

void staging_begin(int threads) {
    if (!pool.ready)
        pool.ready = sem_init(&pool.alarm, 0, 0) == 0;
    while (pool.ready && pool.started < threads - 1 && host_start_thread(work, "gpublas-copy"))
        pool.started++;
    pool.allowed = (int)min64(threads - 1, pool.started);
}

void staging_submit(struct copy *copy, const struct step *step, char *pinned) {
    copy->step = step;
    copy->pinned = pinned;
    copy->chunk_columns = max64(1, CHUNK_BYTES / step->transfer.pitch);
    int chunks = (int)ceil_div(step->transfer.columns, copy->chunk_columns);
    copy->claimed = 0;
    copy->unfinished = chunks;
    int64_t tail = pool.tail;
    while (tail + chunks - pool.head > QUEUE_CHUNKS)
        staging_help();
    for (int i = 0; i < chunks; i++)
        atomic_store_explicit(&pool.chunks[(tail + i) % QUEUE_CHUNKS], copy, memory_order_relaxed);
    pool.tail = tail + chunks;
    wake_two();
}

bool staging_is_done(const struct copy *copy) {
    return copy->unfinished == 0;
}
