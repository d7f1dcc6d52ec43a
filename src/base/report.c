#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "log.h"
#include "settings.h"
#include "thread.h"

static struct ledger *own, *job; /* either may be NULL */
static atomic_bool joined;

/* Three decimals, with a point whatever the program's locale. */
#define FIXED_IN(width) "%" #width PRId64 ".%03" PRId64
#define FIXED_PARTS(thousandths) (thousandths) / 1000, (thousandths) % 1000

static void print_row(FILE *file, const struct routine_figures *row) {
    int64_t gigaflops = row->time > 0 ? (int64_t)(row->flops / (double)row->time) : 0;
    fprintf(file, "gpublas: %-19s %9" PRId64 " " FIXED_IN(6) " %6.0f%% " FIXED_IN(4) " ", row->name,
            row->calls, FIXED_PARTS(row->time / 1000000),
            row->flops > 0 ? 100 * row->gpu_flops / row->flops : 0, FIXED_PARTS(gigaflops));
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (row->calls_by_reason[reason])
            fprintf(file, " %s=%" PRId64, reason_word(reason), row->calls_by_reason[reason]);
    fputs(row->calls == row->calls_by_reason[REASON_NONE] ? " -\n" : "\n", file);
}

void report_print_routines(FILE *file, const struct figures *figures) {
    fprintf(file, "gpublas: %-19s %9s %10s %7s %8s  %s\n", "routine", "calls", "seconds", "on GPU",
            "TFLOP/s", "why on CPU");
    for (int routine = 0; routine < LEDGER_ROUTINES; routine++)
        if (figures->routines[routine].calls)
            print_row(file, &figures->routines[routine]);
}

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
    report_print_routines(table, &figures);
    if (fclose(table) == 0)
        log_write(text, count);
    free(text);
}

/* A child reports its own calls, not its parent's again. */
static void start_afresh(void) {
    if (own)
        ledger_clear(own, clock_nanoseconds());
    joined = false;
}

/* A process that outlives its job, or runs on another machine, finds no ledger. */
static void open_ledgers(void) {
    if (settings()->ledger)
        job = ledger_open(settings()->ledger);
    if (settings()->log == LOG_SUMMARY && (own = ledger_create(-1, clock_nanoseconds())))
        atexit(print_summary);
    pthread_atfork(NULL, NULL, start_afresh);
}

static void join(void) {
    static pthread_once_t opened = PTHREAD_ONCE_INIT;
    sigset_t mask = thread_block_signals();
    pthread_once(&opened, open_ledgers);
    bool is_first = !atomic_exchange(&joined, true);
    if (is_first && job)
        ledger_add_process(job);
    /* The file shows that calls were caught, even if the process ends without its table. */
    if (is_first && own)
        log_write("", 0);
    thread_restore_signals(&mask);
}

int64_t report_begin(void) {
    if (!joined)
        join();
    return clock_nanoseconds();
}

void report_obstacle(const struct obstacle *obstacle) {
    if (job)
        ledger_set_obstacle(job, obstacle);
}

const char *report_third_name(const struct call_shape *shape) {
    return shape->third == THIRD_K ? "k" : shape->third == THIRD_NRHS ? "nrhs" : NULL;
}

struct sizes_text report_sizes(const struct call_shape *shape) {
    struct sizes_text sizes;
    const char *third = report_third_name(shape);
    int used = sprintf(sizes.text, "m=%" PRId64 " n=%" PRId64, shape->m, shape->n);
    if (third)
        sprintf(sizes.text + used, " %s=%" PRId64, third, shape->k);
    return sizes;
}

static void log_call(const struct call_record *call) {
    const struct call_shape *shape = &call->shape;
    char batch[32] = "";
    if (shape->batch)
        snprintf(batch, sizeof batch, " batch=%" PRId64, shape->batch);
    bool on_gpu = shape->reason == REASON_NONE;
    log_note("%s %s route=%s ms=" FIXED_IN(1) "%s%s%s", call->name, report_sizes(shape).text,
             on_gpu ? "gpu" : "cpu", FIXED_PARTS((call->ended - call->started) / 1000),
             on_gpu ? "" : " why=", reason_word((enum reason)shape->reason), batch);
}

void report_call(struct call_record *call) {
    call->ended = clock_nanoseconds();
    if (own)
        ledger_add_call(own, call);
    if (job)
        ledger_add_call(job, call);
    if (settings()->log == LOG_CALLS)
        log_call(call);
}
