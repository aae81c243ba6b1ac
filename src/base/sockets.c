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

int jg_socket_pair(int type, int *one_end, int *other_end)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    *one_end = jg_fd_above_stdio(ends[0]);
    *other_end = jg_fd_above_stdio(ends[1]);
    return 0;
}
