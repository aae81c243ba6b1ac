/* The socket that the collector listens on. */
#pragma once

#include <sys/socket.h>

#include "base/buffer.h"

bool jg_is_loopback(const struct sockaddr *address);
/* Takes HOST:PORT, [IPV6]:PORT, HOST, PORT, or :PORT for every address, and appends the HOST:PORT
 * that it got. Returns the socket; -EINVAL means that the user must give another address. */
int jg_listen(const char *wanted, bool has_token, struct jg_buffer *address,
              struct jg_error *error);
