/* The socket between a caller and the agent, as both ends use it. */
#ifndef GPUBLAS_SOCKET_H
#define GPUBLAS_SOCKET_H

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

enum { PASSED_FILES = 2 };

/* In the abstract namespace, which leaves nothing in the file system. Returns the length. */
socklen_t socket_address(const char *name, struct sockaddr_un *address);

/* Anyone can connect to such a name, or take it. Returns the peer's process, or -1 if it is
 * another user's. */
pid_t socket_trusted_peer(int socket);

/* Neither waits. `files` may be NULL; those that did not come are -1. Only a message of exactly
 * this size is accepted. */
bool socket_send(int socket, const void *message, size_t bytes, const int files[PASSED_FILES]);
bool socket_receive(int socket, void *message, size_t bytes, int files[PASSED_FILES]);

#endif
