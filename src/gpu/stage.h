/* The only place that reads the caller's memory for an upload. */
#ifndef GPUBLAS_STAGE_H
#define GPUBLAS_STAGE_H

#include "step.h"

/* Copies some of a transfer's columns, the first of them to `to`. False if the transfer is
 * finite_only, and they are not. */
bool stage(const struct transfer *transfer, struct range columns, char *to);

#endif
