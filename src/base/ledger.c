#include "ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hash.h"
#include "timeline.h"

enum { PAGES = 32, MANY_CALLS = 20000, SHAPE_WORDS = sizeof(struct call_shape) / sizeof(int64_t) };

/* Keys that no shape has. */
enum { KEY_FREE, KEY_CHANGING, KEY_LEAST };

/* CPUs write to different pages, so that callers seldom share cache lines. */
struct page {
    _Alignas(64) struct row {
        _Atomic int64_t calls[REASON_COUNT], kept_calls, time;
        _Atomic double flops[2]; /* on the CPU, and on the GPU */
    } rows[LEDGER_ROUTINES];
    _Atomic int64_t saved_time, busy_time;
    struct place {
        _Atomic uint64_t key;
        _Atomic double flops;
        _Atomic int64_t calls, time, shape[SHAPE_WORDS];
    } largest[LEDGER_LARGEST];
    struct other_row {
        _Atomic int64_t calls, time;
    } others[LEDGER_OTHERS];
};

struct ledger {
    uint64_t layout;
    int64_t began;
    _Atomic int64_t processes, tiny_calls;
    atomic_char obstacles[OBSTACLE_COUNT][sizeof(struct obstacle)];
    atomic_char names[LEDGER_ROUTINES][LEDGER_NAME_BYTES];
    _Atomic uint64_t other_keys[LEDGER_OTHERS]; /* a hash table of names */
    atomic_char other_names[LEDGER_OTHERS][LEDGER_NAME_BYTES];
    struct timeline inside, on_gpu, anywhere; /* the last has all calls, accelerated or not */
    struct timeline busy;                     /* calls on the GPU, with their leads */
    struct page pages[PAGES];
};

_Static_assert(sizeof(struct ledger) <= 3 * MIB, "the size that gpublas run and the manual give");

/* Routines' numbers differ between versions. */
static uint64_t layout(void) {
    return hash_text(sizeof(struct ledger), PACKAGE_STRING);
}

static struct ledger *map(int file) {
    int flags = (file == LEDGER_OWN ? MAP_PRIVATE : MAP_SHARED) | (file < 0 ? MAP_ANONYMOUS : 0);
    void *memory =
        mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, flags, file < 0 ? -1 : file, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct ledger *ledger_create(int file, int64_t now) {
    /* Writing to a sparse file's mapping on a full disk would raise SIGBUS in the program. */
    errno = file < 0 ? 0 : posix_fallocate(file, 0, sizeof(struct ledger));
    struct ledger *ledger = errno ? NULL : map(file);
    if (ledger) {
        ledger->layout = layout();
        ledger->began = now;
    }
    return ledger;
}

struct ledger *ledger_open(const char *path) {
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat status;
    uint64_t found;
    bool fits = fstat(file, &status) == 0 && status.st_size == sizeof(struct ledger) &&
                read(file, &found, sizeof found) == sizeof found && found == layout();
    struct ledger *ledger = fits ? map(file) : NULL;
    close(file);
    return ledger;
}

void ledger_clear(struct ledger *ledger, int64_t now) {
    if (madvise(ledger, sizeof *ledger, MADV_DONTNEED) != 0) /* its pages are locked */
        memset(ledger, 0, sizeof *ledger);
    ledger->began = now;
}

/* Gathering */

/* Written backwards, so that a reader who sees the first character has the whole text. */
static void store_text(atomic_char *to, const char *text, size_t room) {
    for (size_t i = to[0] ? 0 : strnlen(text, room - 1); i-- > 0;)
        to[i] = text[i];
}

void ledger_add_process(struct ledger *ledger) {
    ledger->processes++;
}

void ledger_set_obstacle(struct ledger *ledger, enum obstacle_kind kind,
                         const struct obstacle *obstacle) {
    store_text(ledger->obstacles[kind], obstacle->text, sizeof obstacle->text);
}

static uint64_t key_of(const int64_t words[SHAPE_WORDS]) {
    uint64_t key = 0;
    for (int i = 0; i < SHAPE_WORDS; i++)
        key = hash_word(key, (uint64_t)words[i]);
    return key | KEY_LEAST;
}

static void take_place(struct place *place, const int64_t words[SHAPE_WORDS],
                       const struct call_record *call) {
    for (int i = 0; i < SHAPE_WORDS; i++)
        place->shape[i] = words[i];
    place->flops = call->flops;
    place->calls = 1;
    place->time = call->ended - call->started;
    place->key = key_of(words);
}

/* Only a larger shape replaces another, so one that is dropped never returns, and the counts of
 * those that stay are complete. */
static void rank(struct place *places, const struct call_record *call) {
    int64_t words[SHAPE_WORDS];
    memcpy(words, &call->shape, sizeof words);
    uint64_t key = key_of(words);
    for (;;) {
        struct place *least = NULL;
        uint64_t least_key = KEY_FREE;
        double least_flops = call->flops;
        for (struct place *place = places; place < places + LEDGER_LARGEST; place++) {
            uint64_t held = place->key;
            if (held == key) {
                place->calls++;
                place->time += call->ended - call->started;
                return;
            }
            double flops = place->flops;
            if (held != KEY_CHANGING && flops < least_flops) {
                least = place;
                least_key = held;
                least_flops = flops;
            }
        }
        if (!least)
            return;
        if (atomic_compare_exchange_strong(&least->key, &least_key, KEY_CHANGING)) {
            take_place(least, words, call);
            return;
        }
    }
}

static struct page *own_page(struct ledger *ledger) {
    return &ledger->pages[(unsigned)sched_getcpu() % PAGES];
}

void ledger_add_call(struct ledger *ledger, const struct call_record *call) {
    struct page *page = own_page(ledger);
    struct row *row = &page->rows[call->shape.routine];
    struct range time = {call->started - ledger->began, call->ended - ledger->began};
    bool on_gpu = call->shape.reason == REASON_NONE;
    store_text(ledger->names[call->shape.routine], call->name, LEDGER_NAME_BYTES);
    row->calls[call->shape.reason]++;
    row->time += time.end - time.begin;
    _Atomic double *flops = &row->flops[on_gpu];
    for (double old = *flops; !atomic_compare_exchange_weak(flops, &old, old + call->flops);)
        continue;
    if (call->flops < 2 * TINY_VOLUME && !ledger_has_many_tiny_calls(ledger))
        ledger->tiny_calls++;

    timeline_mark(&ledger->inside, time);
    timeline_mark(&ledger->anywhere, time);
    if (!on_gpu) {
        rank(page->largest, call);
        return;
    }
    timeline_mark(&ledger->on_gpu, time);
    row->kept_calls += call->used_copy;
    page->saved_time += (int64_t)(call->cpu_seconds * 1e9) - length(time);
    time.begin -= clamp64(call->lead, 0, max64(time.begin, 0));
    timeline_mark(&ledger->busy, time);
    page->busy_time += time.end - time.begin;
}

/* -1 if the table is full. */
static int other_row_of(struct ledger *ledger, const char *name) {
    uint64_t key = hash_text(0, name) | KEY_LEAST;
    for (uint64_t i = 0; i < LEDGER_OTHERS; i++) {
        int row = (int)(((key >> 32) + i) % LEDGER_OTHERS);
        uint64_t held = ledger->other_keys[row];
        if (held == KEY_FREE)
            atomic_compare_exchange_strong(&ledger->other_keys[row], &held, key);
        if (held == KEY_FREE || held == key) {
            store_text(ledger->other_names[row], name, LEDGER_NAME_BYTES);
            return row;
        }
    }
    return -1;
}

void ledger_add_other_call(struct ledger *ledger, const char *name, struct range time) {
    timeline_mark(&ledger->anywhere,
                  (struct range){time.begin - ledger->began, time.end - ledger->began});
    int row = other_row_of(ledger, name);
    if (row < 0)
        return;
    struct other_row *sums = &own_page(ledger)->others[row];
    sums->calls++;
    sums->time += length(time);
}

/* Reading */

bool ledger_has_many_tiny_calls(const struct ledger *ledger) {
    return ledger->tiny_calls >= MANY_CALLS;
}

static void load_text(char *to, const atomic_char *text, size_t room) {
    for (size_t i = 0; i + 1 < room && text[i]; i++)
        to[i] = text[i];
}

static void read_routine(const struct ledger *ledger, int routine, struct routine_figures *sum) {
    load_text(sum->name, ledger->names[routine], sizeof sum->name);
    for (int page = 0; *sum->name && page < PAGES; page++) {
        const struct row *row = &ledger->pages[page].rows[routine];
        for (int reason = 0; reason < REASON_COUNT; reason++) {
            int64_t calls = row->calls[reason];
            sum->calls_by_reason[reason] += calls;
            sum->calls += calls;
        }
        double gpu_flops = row->flops[true];
        sum->kept_calls += row->kept_calls;
        sum->time += row->time;
        sum->flops += row->flops[false] + gpu_flops;
        sum->gpu_flops += gpu_flops;
    }
}

/* False if it holds no shape, or is being replaced. */
static bool read_place(const struct place *place, struct shape_figures *found) {
    uint64_t key = place->key;
    int64_t words[SHAPE_WORDS];
    for (int i = 0; i < SHAPE_WORDS; i++)
        words[i] = place->shape[i];
    *found = (struct shape_figures){{0}, place->flops, place->calls, place->time};
    memcpy(&found->shape, words, sizeof words);
    return key == key_of(words) && key == place->key;
}

static void merge_shape(struct figures *figures, const struct shape_figures *found) {
    struct shape_figures *list = figures->largest;
    int at = 0;
    for (; at < figures->largest_count && list[at].flops >= found->flops; at++) {
        if (memcmp(&list[at].shape, &found->shape, sizeof found->shape) == 0) {
            list[at].calls += found->calls;
            list[at].time += found->time;
            return;
        }
    }
    if (at == LEDGER_LARGEST)
        return;
    figures->largest_count += figures->largest_count < LEDGER_LARGEST;
    memmove(&list[at + 1], &list[at], (size_t)(figures->largest_count - 1 - at) * sizeof *list);
    list[at] = *found;
}

static int longer_first(const void *a, const void *b) {
    int64_t x = ((const struct other_figures *)a)->time,
            y = ((const struct other_figures *)b)->time;
    return (x < y) - (x > y);
}

static void read_others(const struct ledger *ledger, struct figures *figures) {
    figures->in_others =
        max64(0, timeline_covered(&ledger->anywhere, figures->elapsed) - figures->inside);
    for (int row = 0; row < LEDGER_OTHERS; row++) {
        struct other_figures sum = {0};
        load_text(sum.name, ledger->other_names[row], sizeof sum.name);
        for (int page = 0; *sum.name && page < PAGES; page++) {
            sum.calls += ledger->pages[page].others[row].calls;
            sum.time += ledger->pages[page].others[row].time;
        }
        if (sum.calls)
            figures->others[figures->other_count++] = sum;
    }
    qsort(figures->others, (size_t)figures->other_count, sizeof *figures->others, longer_first);
}

void ledger_read(const struct ledger *ledger, int64_t now, struct figures *figures) {
    memset(figures, 0, sizeof *figures);
    figures->processes = ledger->processes;
    figures->elapsed = now - ledger->began;
    figures->inside = timeline_covered(&ledger->inside, figures->elapsed);
    figures->on_gpu = timeline_covered(&ledger->on_gpu, figures->elapsed);
    for (int kind = 0; kind < OBSTACLE_COUNT; kind++)
        load_text(figures->obstacles[kind].text, ledger->obstacles[kind], sizeof(struct obstacle));
    for (int routine = 0; routine < LEDGER_ROUTINES; routine++) {
        read_routine(ledger, routine, &figures->routines[routine]);
        figures->calls += figures->routines[routine].calls;
    }
    read_others(ledger, figures);
    double saved = 0, busy_time = 0;
    for (const struct page *page = ledger->pages; page < ledger->pages + PAGES; page++) {
        saved += (double)page->saved_time;
        busy_time += (double)page->busy_time;
        struct shape_figures found;
        for (int i = 0; i < LEDGER_LARGEST; i++)
            if (read_place(&page->largest[i], &found))
                merge_shape(figures, &found);
    }

    /* Callers that were busy at the same time would have overlapped on the CPU. */
    if (busy_time > 0)
        figures->saved =
            (int64_t)(saved * (double)timeline_covered(&ledger->busy, figures->elapsed) /
                      busy_time);
}
