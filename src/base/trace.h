/* NVTX ranges, so that Nsight shows each call and pipeline stage by name. */
#ifndef GPUBLAS_TRACE_H
#define GPUBLAS_TRACE_H

void trace_begin(const char *name);
void trace_end(void);

#endif
