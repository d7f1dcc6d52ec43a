/* Checks a lane's commands, and hands them to the driver. */
#ifndef GPUBLAS_COMMANDS_H
#define GPUBLAS_COMMANDS_H

#include "served.h"

/* Bits that say how a turn went. A lane that waits must be looked at again soon. */
enum turn { TURN_IDLE = 0, TURN_WORKED = 1, TURN_WAITS = 2, TURN_FAILED = 4 };

/* Issues a few commands, and tells the caller what the GPU has done. */
enum turn commands_take_turn(struct served_lane *lane);

#endif
