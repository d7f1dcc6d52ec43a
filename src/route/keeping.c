#include "keeping.h"

#include "src/base/call_memory.h"
#include "src/base/pages.h"
#include "src/base/report.h"
#include "src/base/settings.h"
#include "src/cpu/r_scan.h"
#include "src/matrix/matrix.h"

enum { MOST_SPAN_PER_BYTE = 2 };

#define FOR_EACH_KEPT(i, task)                                                                     \
    for (int i = 0; i < MOST_KEPT_INPUTS; i++)                                                     \
        if (length((task)->kept.bytes[i]) > 0)

/* A copy holds the gaps between columns too. The kernels read 16-bit
 * elements only from aligned columns. */
static bool can_be_kept(struct matrix a) {
    if (a.type > TYPE_Z || a.address % sizeof(float) ||
        max64(a.ld, max64(a.rows, a.cols)) > LONGEST_KEPT_SIDE)
        return false;
    int64_t bytes = a.rows * a.cols * element_bytes(a.type);
    return bytes >= tuning.least_kept_bytes &&
           length(bytes_spanned(a)) <=
               min64(MOST_SPAN_PER_BYTE * bytes, settings()->memory ?: INT64_MAX);
}

/* For keeping input i, besides the others that are marked. */
static struct prospect prospect_of(const struct task *task, struct cost empty, int i) {
    struct kept others = task->kept;
    others.bytes[i] = (struct range){0};
    struct cost with = task_cost(task, empty, &task->kept),
                without = task_cost(task, empty, &others);
    double before = task->kind->needs_copy || !gpu_is_faster(&without)
                        ? typical_cpu_seconds(&without)
                        : gpu_seconds(&without);
    add_first_copy(&empty, (double)length(task->kept.bytes[i]));
    return (struct prospect){gpu_is_faster(&with) ? before - gpu_seconds(&with) : 0, empty.alone};
}

static bool gains(const struct kept_input *input) {
    return input->prospect.saving > 0 || settings()->mode == MODE_GPU;
}

static void drop(struct keeping *keeping, struct task *task, int i) {
    task->kept.bytes[i] = (struct range){0};
    keeping->requests[i] = (struct copy_request){0};
    if (keeping->inputs[i].record && gains(&keeping->inputs[i]))
        keeping->reason = keeping->inputs[i].record->reason;
}

static void lose(struct keeping *keeping, struct task *task, int i, enum reason reason,
                 enum pages_state state) {
    struct record *record = keeping->inputs[i].record;
    history_lose(record, reason, state == PAGES_WRITTEN);
    drop(keeping, task, i);
}

/* A later input may have taken its place in the history. */
static bool has_record(const struct kept_input *input, struct range bytes) {
    const struct record *record = input->record;
    return record && (record->watch.id ? copy_serves(record->watch.bytes, bytes, input->type)
                                       : range_equal(record->bytes, bytes));
}

/* False, with the input dropped, unless it is watched or due to be. */
static bool has_turn(struct keeping *keeping, struct task *task, int i) {
    const struct kept_input *input = &keeping->inputs[i];
    if (has_record(input, task->kept.bytes[i]) && gains(input) &&
        (input->record->watch.id || history_is_due(input->record, input->prospect)))
        return true;
    if (input->record)
        history_wait(input->prospect);
    drop(keeping, task, i);
    return false;
}

/* R's scan takes far longer than a product on several threads, and can be slower by more than that
 * product's time when they no longer read the matrix. It scans no triangle that it solves with. */
static bool is_scanned(const struct task *task, const struct cpu_speed *cpu, struct matrix input) {
    return task->caller && input.fill == FILL_GENERAL && cpu->threads > 1 &&
           settings()->mode == MODE_AUTO && r_has_scanned(task->caller);
}

static void pass_over_scanned(struct keeping *keeping, struct task *task, int i) {
    static const struct obstacle scan = {"R scans it for NaNs before each product; if it has none, "
                                         "set options(matprod = \"blas\")"};
    report_not_kept(&scan);
    drop(keeping, task, i);
    keeping->reason = REASON_UNWATCHED;
}

void keeping_choose(struct keeping *keeping, struct task *task, struct cost empty) {
    struct matrix views[MOST_KEPT_INPUTS];
    int count =
        task->kind->inputs && !settings()->keeps_nothing ? task->kind->inputs(task, views) : 0;
    for (int i = 0; i < count; i++) {
        if (!can_be_kept(views[i]) || is_kept(&task->kept, views[i]))
            continue;
        struct kept_input *input = &keeping->inputs[i];
        task->kept.bytes[i] = bytes_spanned(views[i]);
        *input = (struct kept_input){.type = views[i].type, prospect_of(task, empty, i)};
        input->record = gains(input) ? history_note(views[i]) : NULL;
        if (has_turn(keeping, task, i) && is_scanned(task, empty.cpu, views[i]))
            pass_over_scanned(keeping, task, i);
    }
}

static void check(struct keeping *keeping, struct task *task, int i) {
    struct kept_input *input = &keeping->inputs[i];
    struct watch_name watch = input->watch = input->record->watch;
    input->is_unchecked = task->kind->begin && watch_filled(watch.id);
    enum pages_state state = input->is_unchecked
                                 ? PAGES_UNCHANGED
                                 : watch_check(watch, task->kept.bytes[i], task->copiers);

    /* The sample is a second guard. */
    if (state < PAGES_WRITTEN && input->record->sample_differs) {
        watch_end(watch.id);
        state = PAGES_WRITTEN;
    }
    keeping->requests[i] =
        (struct copy_request){watch.id, round_up(length(watch.bytes), ARENA_ALIGNMENT)};
    if (state >= PAGES_WRITTEN)
        lose(keeping, task, i, REASON_CHANGED, state);
}

/* The call that begins a watch does without a copy, so a matrix that changes before each call is
 * never sent. But a call that the CPU would then take must not end the watch itself. */
static void begin(struct keeping *keeping, struct task *task, int i) {
    struct kept_input *input = &keeping->inputs[i];
    struct obstacle obstacle;
    struct watch_name watch = watch_begin(task->kept.bytes[i], input->type, &obstacle);
    if (watch.id) {
        history_begin(input->record, watch, input->prospect);
        (task->cpu_rewrites_inputs ? check : drop)(keeping, task, i);
    } else {
        report_not_kept(&obstacle);
        lose(keeping, task, i, REASON_UNWATCHED, PAGES_UNCHANGED);
    }
}

void keeping_check(struct keeping *keeping, struct task *task, struct cost empty) {
    keeping->reason = REASON_NONE; /* it may not hold for this GPU */
    FOR_EACH_KEPT(i, task) {
        keeping->inputs[i].prospect = prospect_of(task, empty, i);
        if (has_turn(keeping, task, i))
            (keeping->inputs[i].record->watch.id ? check : begin)(keeping, task, i);
    }
}

static bool locate(struct keeping *keeping, struct task *task, int i,
                   const struct channel *channel) {
    struct kept_input *input = &keeping->inputs[i];
    struct watch_name watch = input->watch;
    struct lane_copy copy = gpu_use_copy(channel, watch.id);
    if (!copy.address) {
        watch_end(watch.id);
        lose(keeping, task, i, REASON_MEMORY, PAGES_UNCHANGED);
        return false;
    }
    input->serial = copy.serial;
    input->needs_filling = watch_filled(watch.id) != copy.serial;
    task->kept.copies[i] = copy.address + (uint64_t)(task->kept.bytes[i].begin - watch.bytes.begin);

    /* The rest of the watched memory is read too, so it must still be there. */
    if (!input->needs_filling)
        return true;
    input->is_unchecked = false;
    enum pages_state state = watch_check_all(watch, task->copiers);
    if (state >= PAGES_WRITTEN)
        lose(keeping, task, i, REASON_CHANGED, state);
    return state < PAGES_WRITTEN;
}

bool keeping_locate(struct keeping *keeping, struct task *task, const struct channel *channel) {
    FOR_EACH_KEPT(i, task)
    if (!locate(keeping, task, i, channel))
        return false;
    return true;
}

/* False if the GPU has failed. */
static bool drain_and_restart(struct queue *queue) {
    if (queue_drain(queue).failed)
        return false;
    queue_restart(queue);
    return true;
}

static enum reason fill(struct watch_name watch, device_address block, struct queue *queue) {
    struct matrix_stream up = matrix_stream(queue, STREAM_UP, NULL, (struct scratch){0});
    struct range sources[3];
    char *ends = call_allocate(2 * PAGE_BYTES);
    if (!ends)
        return REASON_MEMORY;
    if (!watch_sources(watch.id, ends, sources))
        return REASON_CHANGED;
    for (int i = 0; i < 3; block += (uint64_t)length(sources[i++]))
        matrix_upload_bytes(&up, (const void *)sources[i].begin, block, length(sources[i]));
    return drain_and_restart(queue) ? REASON_NONE : REASON_FAILED;
}

static enum reason fill_all(struct keeping *keeping, struct task *task, struct queue *queue) {
    FOR_EACH_KEPT(i, task) {
        const struct kept_input *input = &keeping->inputs[i];
        struct watch_name watch = input->watch;
        if (!input->needs_filling)
            continue;
        enum reason reason = fill(
            watch, task->kept.copies[i] - (uint64_t)(task->kept.bytes[i].begin - watch.bytes.begin),
            queue);
        if (reason != REASON_NONE)
            return reason;
        watch_set_filled(watch.id, input->serial);
    }
    return REASON_NONE;
}

/* The worst state of the inputs whose check was put off. */
static enum pages_state check_late(struct keeping *keeping, struct task *task) {
    enum pages_state worst = PAGES_UNCHANGED;
    FOR_EACH_KEPT(i, task) {
        const struct kept_input *input = &keeping->inputs[i];
        if (!input->is_unchecked)
            continue;
        enum pages_state state = watch_check(input->watch, task->kept.bytes[i], task->copiers);
        if (state >= PAGES_WRITTEN)
            lose(keeping, task, i, REASON_CHANGED, state);
        worst = state > worst ? state : worst;
    }
    return worst;
}

enum reason keeping_start(struct keeping *keeping, struct task *task, const struct channel *channel,
                          struct queue *queue) {
    for (;;) {
        enum reason reason = fill_all(keeping, task, queue);
        if (reason != REASON_NONE || !task->kind->begin)
            return reason;
        reason = task->kind->begin(task, queue);
        queue_flush(queue);
        enum pages_state state = check_late(keeping, task);
        if (reason == REASON_NONE && state == PAGES_UNCHANGED)
            return REASON_NONE;

        if (!drain_and_restart(queue))
            return REASON_FAILED;
        if (reason != REASON_NONE)
            return reason;
        if (state >= PAGES_WRITTEN || !keeping_locate(keeping, task, channel))
            return REASON_CHANGED;
    }
}

void keeping_credit(const struct keeping *keeping, const struct task *task) {
    FOR_EACH_KEPT(i, task)
    history_use(keeping->inputs[i].record, keeping->inputs[i].prospect);
}
