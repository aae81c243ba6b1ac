/* The socket on which the job's processes reach the recorder. Not thread-safe. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "marks/wire.h"

enum {
    JG_MOST_CLIENTS = 16
};

struct jg_inbox {
    const char *address; /* borrowed */
    int fd;
    int events; /* an epoll set, borrowed, where a client that sends late shows as `fd`; or -1 */
    int room, accepted; /* the clients that may wait, and those that the last read found */
    int clients[JG_MOST_CLIENTS]; /* that have connected, and sent nothing yet */
    int client_count;
};

struct jg_received_mark {
    pid_t pid;
    int fd; /* that came with it, or -1. It is closed after the call */
    const struct jg_mark_message *message;
    struct jg_buffer strings; /* a view of the message's, which ends in a NUL */
};

/* How many clients may wait. Ask while the limit on descriptors is still the job's. */
int jg_inbox_room(void);
/* Returns the socket for an inbox, or -1 if it cannot be had or the address is empty. */
int jg_inbox_listen(const char *address, int room);
/* Hands over the messages of those who know the address's secret. Returns whether more may wait. */
bool jg_inbox_read(struct jg_inbox *inbox,
                   void (*take)(void *context, const struct jg_received_mark *received),
                   void *context);
/* Whether the last read found so many that others may have been turned away. */
bool jg_inbox_was_full(const struct jg_inbox *inbox);
void jg_inbox_close(struct jg_inbox *inbox);
