#include "base/sockets.h"

#include <errno.h>

#include "base/files.h"

/* The kernel looks at the queue and then at the peer, so one that sends and leaves in between shows
 * as an end before its packet. One that left without reading everything shows as a reset, once. */
ssize_t jg_receive_packet(int socket, struct msghdr *packet)
{
    const struct msghdr offered = *packet;
    for (int ends = 0; ends < 2;) {
        *packet = offered;
        ssize_t got = recvmsg(socket, packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        /* An empty packet can carry a descriptor, which the caller must get to close. */
        if (got > 0 || (got == 0 && packet->msg_controllen > 0))
            return got;
        if (got < 0 && errno != ECONNRESET)
            return -errno;
        ends += got == 0;
    }
    return 0;
}

union one_descriptor {
    struct cmsghdr head;
    char room[CMSG_SPACE(sizeof(int))];
};

ssize_t jg_receive_with_fd(int socket, void *bytes, size_t size, int *fd)
{
    union one_descriptor control = {0};
    /* Room for exactly one descriptor: the kernel closes any others. */
    struct msghdr packet = {.msg_iov = &(struct iovec){bytes, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof *fd)};
    ssize_t got = jg_receive_packet(socket, &packet);
    *fd = -1;
    if (control.head.cmsg_type == SCM_RIGHTS && control.head.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.head), sizeof *fd);
    return got;
}

void jg_send_with_fd(int socket, const void *bytes, size_t size, int fd)
{
    union one_descriptor control = {.room = {0}};
    control.head = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.head), &fd, sizeof fd);
    sendmsg(socket,
            &(struct msghdr){.msg_iov = &(struct iovec){(void *)bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control},
            MSG_DONTWAIT | MSG_NOSIGNAL);
}

int jg_socket_pair(int type, int *one_end, int *other_end)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    *one_end = jg_fd_above_stdio(ends[0]);
    *other_end = jg_fd_above_stdio(ends[1]);
    return 0;
}
