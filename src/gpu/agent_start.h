/* Starts an agent, unseen by the program: no copy of its memory, no child to wait for, no SIGCHLD.
 */
#ifndef GPUBLAS_AGENT_START_H
#define GPUBLAS_AGENT_START_H

#include <stdbool.h>

/* Runs the file arguments[0], under the name arguments[1], with `socket` as its STARTER_SOCKET. An
 * attached agent keeps standard output and error, and whatever else is preloaded. Returns zero, or
 * an errno. */
int agent_start(char *const arguments[], int socket, bool attached);

#endif
