/* Tells of a call: in the log, in this process's summary, and in the ledgers of gpublas run and of
 * gpublas_enable. */
#ifndef GPUBLAS_REPORT_H
#define GPUBLAS_REPORT_H

#include <stdatomic.h>

#include "ledger.h"
#include "settings.h"

/* The calls of this process and its forks since the first gpublas_enable; NULL before that. */
extern _Atomic(struct ledger *) report_session;

/* One thread at a time. Returns 0, or an error number. */
int report_open_session(void);

static inline bool report_is_wanted(void) {
    return settings()->watched || report_session;
}

/* Nobody asked for the session's figures, so they must not slow a loop of tiny calls for long. */
static inline bool report_skips_tiny_calls(void) {
    return report_session && !settings()->watched && settings()->mode != MODE_GPU &&
           ledger_has_many_tiny_calls(report_session);
}

/* Only if it is wanted. The first gives the record's `started`, and the second fills in its
 * `ended`. A longjmp may come between them. */
int64_t report_begin(void);
void report_call(struct call_record *call);

void report_obstacle(const struct obstacle *obstacle);

#endif
