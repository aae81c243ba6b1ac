/* HTTP, through libmicrohttpd, and the limits on what clients may take of us. */
#ifndef JG_SERVE_SERVER_H
#define JG_SERVE_SERVER_H

#include <sys/queue.h>

#include "serve/workers.h"

enum {
    /* Connections past the limit that are accepted, to be told so. */
    JG_SPARE_CONNECTIONS = 64
};

/* Set the first group, and zero the rest. */
struct jg_server {
    struct jg_store store;
    struct jg_buffer token;
    struct jg_buffer certificate, key; /* empty without TLS */
    int64_t max_connections;
    int64_t idle_us;

    struct MHD_Daemon *daemon;
    struct jg_workers workers;
    LIST_HEAD(, jg_client) clients;
    int64_t client_count;
    int64_t held_bytes; /* of bodies and replies in memory */
};

/* Takes over the listening socket. */
int jg_server_start(struct jg_server *server, int listener, struct jg_error *error);
/* Serves until `goodbye` can be read. */
void jg_server_run(struct jg_server *server, int goodbye);

#endif
