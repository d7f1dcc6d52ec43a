#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "log.h"
#include "settings.h"

static struct totals {
    _Atomic(const char *) name;
    _Atomic int64_t calls[REASON_COUNT], nanoseconds;
    _Atomic double flops[2]; /* on the CPU, and on the GPU */
} totals[REPORT_ROUTINES];

static atomic_bool has_calls;

int64_t report_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Three decimals, with a point whatever the program's locale. */
#define FIXED_IN(width) "%" #width PRId64 ".%03" PRId64
#define FIXED_PARTS(thousandths) (thousandths) / 1000, (thousandths) % 1000

static void print_row(FILE *table, const struct totals *row) {
    int64_t calls = 0, time = row->nanoseconds;
    for (int reason = 0; reason < REASON_COUNT; reason++)
        calls += row->calls[reason];
    double flops = row->flops[0] + row->flops[1];
    int64_t gigaflops = time > 0 ? (int64_t)(flops / (double)time) : 0;
    fprintf(table, "gpublas: %-19s %9" PRId64 " " FIXED_IN(6) " %6.0f%% " FIXED_IN(4) " ",
            row->name, calls, FIXED_PARTS(time / 1000000),
            flops > 0 ? 100 * row->flops[1] / flops : 0, FIXED_PARTS(gigaflops));
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (row->calls[reason])
            fprintf(table, " %s=%" PRId64, reason_word(reason), row->calls[reason]);
    fputs(calls == row->calls[REASON_NONE] ? " -\n" : "\n", table);
}

static void print_summary(void) {
    char *text = NULL;
    size_t count = 0;
    FILE *table = has_calls ? open_memstream(&text, &count) : NULL;
    if (!table)
        return;
    fprintf(table, "gpublas: summary of %s (process %d)\n", program_invocation_short_name,
            (int)getpid());
    fprintf(table, "gpublas: %-19s %9s %10s %7s %8s  %s\n", "routine", "calls", "seconds", "on GPU",
            "TFLOP/s", "why on CPU");
    for (int routine = 0; routine < REPORT_ROUTINES; routine++)
        if (totals[routine].name)
            print_row(table, &totals[routine]);
    if (fclose(table) == 0)
        log_write(text, count);
    free(text);
}

/* A child reports its own calls, not its parent's again. */
static void forget_calls(void) {
    memset(totals, 0, sizeof totals);
    has_calls = false;
}

static void arrange_summary(void) {
    pthread_atfork(NULL, NULL, forget_calls);
    atexit(print_summary);
}

static void add_to_summary(const struct call_record *call) {
    static pthread_once_t arranged = PTHREAD_ONCE_INIT;
    pthread_once(&arranged, arrange_summary);

    /* The file shows that calls were caught, even if the process ends without its table. */
    if (!has_calls && !atomic_exchange(&has_calls, true))
        log_write("", 0);
    struct totals *row = &totals[call->routine];
    row->calls[call->reason]++;
    row->nanoseconds += call->nanoseconds;
    _Atomic double *flops = &row->flops[call->reason == REASON_NONE];
    for (double old = *flops; !atomic_compare_exchange_weak(flops, &old, old + call->flops);)
        continue;
    row->name = call->name;
}

void report_call(const struct call_record *call) {
    if (settings()->log == LOG_SUMMARY) {
        add_to_summary(call);
        return;
    }
    char third[32] = "", batch[32] = "";
    if (call->k_name)
        snprintf(third, sizeof third, " %s=%" PRId64, call->k_name, call->k);
    if (call->batch)
        snprintf(batch, sizeof batch, " batch=%" PRId64, call->batch);
    bool on_gpu = call->reason == REASON_NONE;
    log_note("%s m=%" PRId64 " n=%" PRId64 "%s route=%s ms=" FIXED_IN(1) "%s%s%s", call->name,
             call->m, call->n, third, on_gpu ? "gpu" : "cpu", FIXED_PARTS(call->nanoseconds / 1000),
             on_gpu ? "" : " why=", reason_word(call->reason), batch);
}
