/* Which user is at the other end of a loopback connection. TCP has no SO_PEERCRED, so the kernel is
 * asked for the owner of the socket that has the mirrored addresses. For the main thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct jg_peers {
    int netlink; /* or -1 where the kernel has no tcp_diag, and the slower /proc/net/tcp is read */
};

/* Fails if this machine cannot tell our own user from the others. */
int jg_peers_open(struct jg_peers *peers, int listener, struct jg_error *error);
/* JG_UNKNOWN if no process of this machine holds the other end open. */
int64_t jg_peer_uid(const struct jg_peers *peers, int connection);
