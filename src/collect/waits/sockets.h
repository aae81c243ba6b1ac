/* The TCP sockets of our network namespace, with the bytes that each has moved. No count of a
 * process has those: the kernel counts a read() of a socket as I/O, but not a recv(). */
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include "base/map.h"

struct jg_socket {
    uint64_t inode;
    int64_t received_bytes, sent_bytes;
    int family;
    bool listens;
    uint16_t port; /* of its other end, or its own if it listens */
    struct in6_addr address;
};

/* Replaces a map of struct jg_socket. It stays empty where the kernel does not tell. */
void jg_sockets_read(struct jg_map *sockets);
/* Appends the uint64_t inode of each socket that a process has open. */
void jg_sockets_list_of(struct jg_buffer *inodes, pid_t pid);

struct jg_socket_label {
    char text[INET6_ADDRSTRLEN + 32];
};
/* "to 10.0.0.2:29500", or "at port 8080". */
struct jg_socket_label jg_format_socket(const struct jg_socket *socket);
