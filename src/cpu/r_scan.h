/* Before each product R scans both operands for NaNs, unless its matprod option is "blas". */
#ifndef GPUBLAS_R_SCAN_H
#define GPUBLAS_R_SCAN_H

#include <stdbool.h>
#include <stdint.h>

/* For the product that this thread is in, which returns to `caller`. Packages do not scan. */
bool r_has_scanned(uintptr_t caller);

#endif
