/* OpenBLAS's threads spin for up to a tenth of a second after each call. A copy thread that shares
 * a CPU with one is stopped for milliseconds at a time, and the whole call waits. So while the
 * threads of the caller's own OpenBLAS spin, they are borrowed to do the copying. */
#ifndef GPUBLAS_LOAN_H
#define GPUBLAS_LOAN_H

#include "task.h"

struct loan {
    bool is_open;
};

/* Borrows nothing unless that is safe and of use, and sets the pace by the threads that still
 * compete. Until the end, the caller must leave the CPU BLAS alone. */
void loan_begin(struct loan *loan, const struct blas *blas, const struct cpu_speed *cpu);

/* Also for a loan that is all zeros, and after a longjmp. */
void loan_end(struct loan *loan);

/* For the first call after ours that goes to this BLAS. If it comes at once, GPU and CPU calls are
 * likely to go on alternating. BLAS threads that wake while ours spin may share a core, so for a
 * while they are borrowed even if they sleep. */
void loan_note_forwarding(const struct blas *blas);

#endif
