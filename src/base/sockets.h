/* Reading a SOCK_SEQPACKET socket to its true end. */
#ifndef JG_BASE_SOCKETS_H
#define JG_BASE_SOCKETS_H

#include <sys/socket.h>

/* Takes the next packet without waiting. Returns its size or -errno. It is 0 only for an empty
 * packet, or once the peer has left and nothing remains. */
ssize_t jg_receive_packet(int socket, struct msghdr *packet);

#endif
