#include "socket.h"

#include <stddef.h>
#include <string.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int[PASSED_FILES]))];
};

socklen_t socket_address(const char *name, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){AF_UNIX};
    size_t count = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, count);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + count);
}

pid_t socket_trusted_peer(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    return known && peer.uid == geteuid() ? peer.pid : -1;
}

bool socket_send(int socket, const void *message, size_t bytes, const int files[PASSED_FILES]) {
    union control control = {.bytes = {0}};
    struct msghdr header = {.msg_iov = &(struct iovec){(void *)message, bytes}, .msg_iovlen = 1};
    if (files) {
        control.header =
            (struct cmsghdr){CMSG_LEN(sizeof(int[PASSED_FILES])), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), files, sizeof(int[PASSED_FILES]));
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)bytes;
}

bool socket_receive(int socket, void *message, size_t bytes, int files[PASSED_FILES]) {
    union control control;
    struct msghdr header = {.msg_iov = &(struct iovec){message, bytes},
                            .msg_iovlen = 1,
                            .msg_control = files ? &control : NULL,
                            .msg_controllen = files ? sizeof control : 0};
    ssize_t count = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (files) {
        memset(files, -1, sizeof(int[PASSED_FILES]));
        if (count > 0 && CMSG_FIRSTHDR(&header) && control.header.cmsg_type == SCM_RIGHTS)
            memcpy(files, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
    }
    return count == (ssize_t)bytes && !(header.msg_flags & MSG_TRUNC);
}
