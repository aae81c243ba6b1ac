/* Unix sockets between our own processes. */
#pragma once

#include <sys/socket.h>

/* Takes the next packet without waiting. Returns its size or -errno. It is 0 only for an empty
 * packet, or once the peer has left and nothing remains. */
ssize_t jg_receive_packet(int socket, struct msghdr *packet);
/* Makes a connected pair, close-on-exec and above the standard streams. Returns 0 or -errno. */
int jg_socket_pair(int type, int *one_end, int *other_end);
