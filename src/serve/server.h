/* HTTP, through libmicrohttpd, and the limits on what clients may take of us. */
#pragma once

#include "serve/clients.h"
#include "serve/peer.h"
#include "serve/workers.h"

/* Set the first group, and zero the rest. */
struct jg_server {
    struct jg_store store;
    struct jg_buffer token;
    struct jg_buffer certificate, key; /* empty without TLS */
    int64_t max_connections;
    int64_t idle_us;

    struct MHD_Daemon *daemon;
    struct jg_peers peers; /* without a token */
    struct jg_clients clients;
    struct jg_bodies bodies;
    struct jg_workers readers, syncers;
    struct jg_requests postponed;
    bool has_closed; /* a connection, in the library's latest turn */
};

/* Takes over the listening socket. */
int jg_server_start(struct jg_server *server, int listener, struct jg_error *error);
/* Serves until `stop_fd` can be read. */
void jg_server_run(struct jg_server *server, int stop_fd);
