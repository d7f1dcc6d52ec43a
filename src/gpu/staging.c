#include "staging.h"

#include "copy_threads.h"
#include "merge.h"
#include "src/agent/context.h"
#include "src/base/finite.h"
#include "src/base/trace.h"
#include "stage.h"

enum { CHUNKS_PER_PIECE = 32, QUEUE_CHUNKS = 2 * STREAM_STEPS * CHUNKS_PER_PIECE };

/* Small chunks spread even a small call over many cores, whose caches the link reads in parallel.
 */
#define LEAST_CHUNK_BYTES (16 * KIB / SCALE_DOWN)

/* One entry for each chunk that is waiting. */
static struct {
    _Alignas(64) _Atomic int64_t head;
    _Alignas(64) _Atomic int64_t tail;
    _Atomic(struct copy *) chunks[QUEUE_CHUNKS];
} queue;

static void copy_chunk(struct copy *copy) {
    const struct transfer *transfer = &copy->step->transfer;
    int64_t first = atomic_fetch_add(&copy->claimed, 1) * copy->chunk_columns;
    struct range columns = {first, min64(first + copy->chunk_columns, transfer->columns)};
    char *pinned = copy->pinned + first * transfer->pitch;
    if (copy->step->stream == STREAM_UP) {
        trace_begin("stage");
        if (!stage(transfer, columns, pinned))
            copy->findings = HAS_NAN;
    } else {
        trace_begin("merge");
        int64_t origin = transfer->to.block[RIGHT].begin;
        struct range block[2] = {transfer->to.block[LEFT],
                                 {origin + columns.begin, origin + columns.end}};
        unsigned findings = merge(&transfer->to.c, block, pinned, transfer->pitch,
                                  output_transfer_size(&transfer->to.c));
        if (findings)
            copy->findings |= findings;
    }
    trace_end();
    atomic_fetch_sub(&copy->unfinished, 1);
}

bool staging_help(void) {
    int64_t head = queue.head;
    while (head < queue.tail) {
        struct copy *copy = queue.chunks[head % QUEUE_CHUNKS];
        if (atomic_compare_exchange_weak(&queue.head, &head, head + 1)) {
            copy_chunk(copy);
            return true;
        }
    }
    return false;
}

static bool has_backlog(void) {
    return queue.tail - queue.head > 1;
}

void staging_begin(int threads) {
    workers_enlist(threads, (struct copy_work){staging_help, has_backlog});
}

void staging_submit(struct copy *copy, const struct step *step, char *pinned) {
    copy->step = step;
    copy->pinned = pinned;
    copy->chunk_columns = max64(ceil_div(step->transfer.columns, CHUNKS_PER_PIECE),
                                LEAST_CHUNK_BYTES / step->transfer.pitch);
    int chunks = (int)ceil_div(step->transfer.columns, copy->chunk_columns);
    copy->claimed = 0;
    copy->findings = 0;
    copy->unfinished = chunks;
    int64_t tail = queue.tail;
    for (int i = 0; i < chunks; i++)
        atomic_store_explicit(&queue.chunks[(tail + i) % QUEUE_CHUNKS], copy, memory_order_relaxed);
    queue.tail = tail + chunks;
    workers_wake();
}

bool staging_is_done(const struct copy *copy) {
    return copy->unfinished == 0;
}
