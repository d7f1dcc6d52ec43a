#include "report.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "figures.h"
#include "host.h"
#include "log.h"
#include "settings.h"
#include "thread.h"

static struct ledger *own, *job; /* either may be NULL */
static atomic_bool joined;

_Atomic(struct ledger *) report_session;
static atomic_bool joined_session;

static void print_summary(void) {
    static struct figures figures;
    char *text = NULL;
    size_t count = 0;
    ledger_read(own, clock_nanoseconds(), &figures);
    FILE *table = figures.calls ? open_memstream(&text, &count) : NULL;
    if (!table)
        return;
    fprintf(table, "gpublas: summary of %s (process %d)\n", program_invocation_short_name,
            (int)getpid());
    figures_print_routines(table, &figures);
    if (fclose(table) == 0)
        log_write(text, count);
    free(text);
}

/* A child reports its own calls, not its parent's again. */
static void reset_in_child(void) {
    if (own)
        ledger_clear(own, clock_nanoseconds());
    joined = joined_session = false;
}

/* A process that outlives its job, or runs on another machine, finds no ledger. */
static void open_ledgers(void) {
    if (settings()->ledger)
        job = ledger_open(settings()->ledger);
    if (settings()->log == LOG_SUMMARY && (own = ledger_create(LEDGER_OWN, clock_nanoseconds())))
        atexit(print_summary);
    pthread_atfork(NULL, NULL, reset_in_child);
}

static void open_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_bool opened;
    if (opened)
        return;
    int saved_errno = errno;
    sigset_t mask = thread_block_signals();
    pthread_once(&once, open_ledgers);
    opened = true;
    thread_restore_signals(&mask);
    errno = saved_errno;
}

static void join(void) {
    open_once();
    sigset_t mask = thread_block_signals();
    bool is_first = !atomic_exchange(&joined, true);
    if (is_first && job)
        ledger_add_process(job);
    /* Creates the log file, which shows that calls were caught even if no table follows. */
    if (is_first && own)
        log_write("", 0);
    thread_restore_signals(&mask);
}

int report_open_session(void) {
    struct ledger *ledger = report_session ?: ledger_create(LEDGER_INHERITED, clock_nanoseconds());
    report_session = ledger;
    return ledger ? 0 : errno;
}

int64_t report_begin(void) {
    if (!joined)
        join();
    if (report_session && !joined_session && !atomic_exchange(&joined_session, true))
        ledger_add_process(report_session);
    return clock_nanoseconds();
}

void report_other_call(const char *name, int64_t started) {
    struct range time = {started, clock_nanoseconds()};
    open_once();
    if (job)
        ledger_add_other_call(job, name, time);
}

static void set_obstacle(enum obstacle_kind kind, const struct obstacle *obstacle) {
    if (job)
        ledger_set_obstacle(job, kind, obstacle);
    if (report_session)
        ledger_set_obstacle(report_session, kind, obstacle);
}

void report_obstacle(const struct obstacle *obstacle) {
    set_obstacle(OBSTACLE_TO_GPU, obstacle);
}

void report_not_kept(const struct obstacle *obstacle) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    set_obstacle(OBSTACLE_TO_KEEPING, obstacle);
    if (!atomic_flag_test_and_set(&told))
        log_note(NOT_KEPT, obstacle->text);
}

static void log_call(const struct call_record *call) {
    const struct call_shape *shape = &call->shape;
    int64_t microseconds = (call->ended - call->started) / 1000;
    bool on_gpu = shape->reason == REASON_NONE;
    char line[256], *end = stpcpy(stpcpy(line, "gpublas: "), call->name);
    end = stpcpy(stpcpy(end, " "), shape_sizes(shape).text);
    end = log_put_number(end, on_gpu ? " route=gpu ms=" : " route=cpu ms=", microseconds / 1000, 1);
    end = log_put_number(end, ".", microseconds % 1000, 3);
    end = stpcpy(stpcpy(end, on_gpu ? "" : " why="), reason_word((enum reason)shape->reason));
    if (shape->batch)
        end = log_put_number(end, " batch=", shape->batch, 1);
    end = stpcpy(end, call->used_copy ? " kept\n" : "\n");
    log_write(line, (size_t)(end - line));
}

void report_call(struct call_record *call) {
    static _Thread_local int64_t last_on_gpu;
    call->ended = clock_nanoseconds();
    unsigned float_state = host_enter_default_float_state(); /* sums of times are inexact */
    if (call->shape.reason == REASON_NONE) {
        int64_t gap = last_on_gpu ? call->started - last_on_gpu : 0;
        call->lead = min64(gap, (int64_t)(call->cpu_seconds * 1e9));
        last_on_gpu = call->ended;
    }
    if (own)
        ledger_add_call(own, call);
    if (job)
        ledger_add_call(job, call);
    if (report_session)
        ledger_add_call(report_session, call);
    host_restore_float_state(float_state);
    if (settings()->log == LOG_CALLS)
        log_call(call);
}
