/* The open connections, and which is closed when there is no room. One counts against
 * --max-connections from its first authorised request, so unauthorised clients displace nobody. */
#pragma once

#include "serve/bodies.h"
#include "serve/request.h"

enum {
    /* Connections past the limit that are accepted, to be let in or told why not. */
    JG_SPARE_CONNECTIONS = 64
};

enum jg_client_state {
    JG_CLIENT_NEW,
    JG_CLIENT_ADMITTED,
    JG_CLIENT_DROPPED, /* it only waits for the library to close it */
    JG_CLIENT_STATES
};

struct jg_client {
    TAILQ_ENTRY(jg_client) others;
    enum jg_client_state state;
    int fd;
    int64_t uid; /* JG_UNKNOWN with a token, or if the kernel does not tell */
    /* The library times silence, which a byte now and then would defeat. */
    int64_t deadline_us;

    bool has_request;
    bool is_suspended; /* it waits for us, not we for it */
    int64_t reply_bytes;
    jg_answer *answer; /* NULL once it has answered, or if the request is refused */
    struct jg_body body;
    struct jg_request request;
};

struct jg_clients {
    int64_t most_admitted;
    TAILQ_HEAD(, jg_client) lists[JG_CLIENT_STATES]; /* the first is the first to go */
    int64_t counts[JG_CLIENT_STATES];
    int64_t reply_bytes; /* in memory */
};

void jg_clients_init(struct jg_clients *clients, int64_t most_admitted);
/* If it takes the last place, a new client is dropped: a known stranger, or else the oldest. */
void jg_clients_add(struct jg_clients *clients, struct jg_client *client, bool is_stranger);
void jg_clients_remove(struct jg_clients *clients, struct jg_client *client);
/* Returns false if the limit is reached, and no other client has stalled. */
bool jg_clients_admit(struct jg_clients *clients, struct jg_client *client);

bool jg_clients_have_reply_room(const struct jg_clients *clients);
/* Counts the client's reply, in place of its last. Strangers and stalled readers make room for that
 * of an admitted client. Returns false if there is still none. */
bool jg_clients_hold_reply(struct jg_clients *clients, struct jg_client *client, int64_t bytes);
void jg_clients_drop_overdue(struct jg_clients *clients, int64_t now_us);
