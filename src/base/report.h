/* What GPUBLAS_LOG shows: a line for each call, or a table at exit. */
#ifndef GPUBLAS_REPORT_H
#define GPUBLAS_REPORT_H

#include <stdint.h>

#include "reason.h"

enum { REPORT_ROUTINES = 256 };

struct call_record {
    int routine; /* a small number that stands for the name */
    const char *name;
    int64_t m, n, k;
    const char *k_name; /* NULL if the routine has no third size */
    int64_t batch;      /* 0 unless it is one */
    double flops;
    int64_t nanoseconds;
    enum reason reason;
};

int64_t report_clock(void);
void report_call(const struct call_record *call);

#endif
