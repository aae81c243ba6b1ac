/* Sends recordings as metrics, by Prometheus's remote write. The file is the queue: while the
 * receiver is away, little more than one request of it is held in memory. */
#pragma once

#include "push/remote/claims.h"
#include "push/transfer.h"

struct jg_remote {
    const char *url;  /* borrowed */
    int shown_length; /* of the URL without its query, where some receivers take a password */
    int64_t step_us;
    struct jg_claims claims;
    struct jg_buffer body;
    int64_t answered; /* requests that need not be sent again */
    bool has_warned;  /* of a checkpoint that cannot be written */
};

extern const char *const jg_remote_headers[];

int jg_remote_open(struct jg_remote *remote, const struct jg_arguments *arguments, const char *url,
                   struct jg_http *http, struct jg_error *error);
/* Learns what earlier pushers have sent of a recording that is open. Call it for all before any is
 * sent, since they decide among them which one sends a shared GPU. */
void jg_remote_load_claims(struct jg_remote *remote, struct jg_transfer *transfer);
/* Sends what is new of a recording, and unless it `grows` ends its series. Errors are as those of
 * jg_transfer_send(); one comes at the end if any samples were refused. */
int jg_remote_send(struct jg_remote *remote, struct jg_transfer *transfer, bool grows,
                   struct jg_http *http, struct jg_error *error);
/* Frees what the transfer holds for that, if anything. */
void jg_remote_forget(struct jg_transfer *transfer);
void jg_remote_close(struct jg_remote *remote);
