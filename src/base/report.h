/* Tells of a call: in the log, in this process's summary, and in the ledger of gpublas run. */
#ifndef GPUBLAS_REPORT_H
#define GPUBLAS_REPORT_H

#include <stdio.h>

#include "ledger.h"

/* Only if settings()->watched. The first gives the record's `started`, and the second fills in its
 * `ended`. A longjmp may come between them. */
int64_t report_begin(void);
void report_call(struct call_record *call);

void report_obstacle(const struct obstacle *obstacle);

/* The table of routines. */
void report_print_routines(FILE *file, const struct figures *figures);

/* "k", "nrhs", or NULL. */
const char *report_third_name(const struct call_shape *shape);

/* Such as "m=3 n=4 k=5". */
struct sizes_text {
    char text[80];
};
struct sizes_text report_sizes(const struct call_shape *shape);

#endif
