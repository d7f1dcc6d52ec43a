/* Remembers that the GPU could not be had, so that trying again costs a job little. */
#ifndef GPUBLAS_SETBACK_H
#define GPUBLAS_SETBACK_H

#include "protocol.h"

/* The try began at `started`, and ended with this greeting's verdict. */
void setback_record(const struct greeting *greeting, double started);

/* True, with the reason and no obstacle in the verdict, while it is too early to try again. */
bool setback_holds(struct verdict *verdict);

#endif
