/* Checks a lane's commands, and hands them to the driver. */
#ifndef GPUBLAS_COMMANDS_H
#define GPUBLAS_COMMANDS_H

#include "served.h"

/* Issues a few that are waiting, and returns how many; or fails the lane, and returns -1. */
int commands_issue(struct served_lane *lane);

#endif
