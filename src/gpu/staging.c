#include "staging.h"

#include "merge.h"
#include "src/base/finite.h"
#include "src/base/trace.h"
#include "stage.h"

static _Atomic(struct staging *) listed;

/* Narrows a transfer to some of each column's bytes. */
static void take_part(struct transfer *transfer, enum stream stream, int64_t first, int64_t bytes) {
    if (stream == STREAM_UP) {
        transfer->from.data += first;
        transfer->from.width = clamp64(transfer->from.width - first, 0, bytes);
        transfer->from.diagonal -= first / type_sizes[transfer->from.type].input;
        if (transfer->from.copy)
            transfer->from.copy += first;
    } else {
        struct range *rows = &transfer->to.block[LEFT];
        int64_t size = output_transfer_size(&transfer->to.c), begin = rows->begin + first / size;
        *rows = intersect(*rows, (struct range){begin, begin + bytes / size});
    }
}

static void copy_chunk(struct copy *copy) {
    struct transfer narrowed;
    const struct transfer *transfer = &copy->step->transfer;
    int chunk = atomic_fetch_add(&copy->claimed, 1);
    int64_t first = chunk / copy->parts * copy->chunk_columns;
    int64_t skipped = chunk % copy->parts * copy->part_bytes;
    struct range columns = {first, min64(first + copy->chunk_columns, transfer->columns)};
    char *pinned = copy->pinned + first * transfer->pitch + skipped;
    if (copy->parts > 1) {
        narrowed = *transfer;
        take_part(&narrowed, copy->step->stream, skipped, copy->part_bytes);
        transfer = &narrowed;
    }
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
        if (findings && !transfer->to.is_words)
            copy->findings |= findings;
    }
    _mm_sfence();
    trace_end();
    atomic_fetch_sub(&copy->unfinished, 1);
}

bool staging_help(struct staging *staging) {
    int64_t head = staging->head;
    while (head < staging->tail) {
        struct copy *copy = staging->chunks[head % STAGING_CHUNKS];
        if (atomic_compare_exchange_weak(&staging->head, &head, head + 1)) {
            copy_chunk(copy);
            return true;
        }
    }
    return false;
}

/* Pages come first: a merge that got ahead of them would cost more than the wait. */
static bool help_any(int number) {
    (void)number;
    bool helped = false;
    for (struct staging *staging = listed; staging; staging = staging->next) {
        if (staging->head >= staging->tail && !prefault_is_pending(&staging->prefault))
            continue;
        staging->helpers++;
        while (prefault_some(&staging->prefault) || staging_help(staging))
            helped = true;
        staging->helpers--;
    }
    return helped;
}

void staging_begin(struct staging *staging, struct copiers copiers) {
    staging->copiers = copiers;
    if (staging->is_listed || copiers.threads == 1)
        return;
    staging->is_listed = true;
    staging->next = listed;
    while (!atomic_compare_exchange_weak(&listed, &staging->next, staging))
        continue;
}

void staging_call_threads(const struct staging *staging) {
    if (staging->copiers.threads > 1)
        copy_threads_call(staging->copiers, WORK_STAGING, help_any, 2); /* more at each step */
}

bool staging_has_room(const struct staging *staging) {
    return staging->tail - staging->head <= tuning.staging_chunks - CHUNKS_PER_PIECE;
}

void staging_submit(struct staging *staging, struct copy *copy, const struct step *step,
                    char *pinned) {
    copy->step = step;
    copy->pinned = pinned;

    /* Small chunks share even a small call among many cores, whose caches the link reads at once.
     */
    copy->chunk_columns = max64(ceil_div(step->transfer.columns, CHUNKS_PER_PIECE),
                                tuning.least_chunk_bytes / step->transfer.pitch);
    int64_t parts = max64(CHUNKS_PER_PIECE / step->transfer.columns, 1);
    copy->part_bytes =
        round_up(ceil_div(step->transfer.pitch, parts), 4 * tuning.least_chunk_bytes);
    copy->parts = ceil_div(step->transfer.pitch, copy->part_bytes);
    int chunks = (int)(ceil_div(step->transfer.columns, copy->chunk_columns) * copy->parts);
    copy->claimed = 0;
    copy->findings = 0;
    copy->unfinished = chunks;
    int64_t tail = staging->tail;
    for (int i = 0; i < chunks; i++)
        atomic_store_explicit(&staging->chunks[(tail + i) % STAGING_CHUNKS], copy,
                              memory_order_relaxed);
    staging->tail = tail + chunks;
    if (tail + chunks - staging->head > 1)
        staging_call_threads(staging);
}

void staging_abandon(struct staging *staging) {
    staging->head = staging->tail;
    prefault_cancel(&staging->prefault);
    while (staging->helpers > 0)
        sched_yield();
}

void staging_forget(struct staging *staging) {
    staging->helpers = 0;
    staging_abandon(staging);
}
