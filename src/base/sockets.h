/* Unix sockets between our own processes. */
#pragma once

#include <sys/socket.h>

/* Takes the next packet without waiting. Returns its size or -errno. It is 0 only for an empty
 * packet, or once the peer has left and nothing remains. */
ssize_t jg_receive_packet(int socket, struct msghdr *packet);
/* The same into one piece of memory. `*fd` becomes the descriptor that came with it, or -1. */
ssize_t jg_receive_with_fd(int socket, void *bytes, size_t size, int *fd);
/* Sends a packet with a copy of a descriptor, without waiting. */
void jg_send_with_fd(int socket, const void *bytes, size_t size, int fd);
/* Makes a connected pair, close-on-exec and above the standard streams. Returns 0 or -errno. */
int jg_socket_pair(int type, int *one_end, int *other_end);
