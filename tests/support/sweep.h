/* Makes a call meet a fault at each of the agent's driver calls in turn. */
#ifndef GPUBLAS_SWEEP_H
#define GPUBLAS_SWEEP_H

#include <stdbool.h>

enum fault { FAULT_ERROR, FAULT_NO_MEMORY, FAULT_STICKY, FAULT_KILL, FAULT_STOP };

/* Runs `call_and_verify` in a new process for every `step`-th driver call, with a private agent
 * that is up already unless `from_start`. The step shrinks until a fault comes after a download. */
void sweep_faults(void (*call_and_verify)(void), enum fault fault, int step, bool from_start);

#endif
