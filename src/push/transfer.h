/* The resumable upload of one recording to `jobgauge serve`. */
#pragma once

#include "push/http.h"
#include "recording/shipping.h"

/* Set `path`, and zero the rest. */
struct jg_transfer {
    const char *path;       /* borrowed */
    struct jg_start start;  /* its id is empty until the file has shown it */
    bool is_in_sync;        /* the collector holds what is before `offset` */
    int64_t offset;         /* where a record starts */
    uint32_t checksum;      /* of the bytes before it */
    uint32_t last_crc;      /* the last four of them, which another file would not have */
    bool has_end;           /* among those */
    bool has_secrets;       /* as an older recording may: they are sent masked */
    bool is_verbatim;       /* or not, since the collector has them already */
    bool has_loaded_claims; /* only for remote write */
    struct jg_remote_progress *remote; /* owned; only for remote write */
};

/* Reads the Start record, unless that is known. -ENODATA means that it is not there yet, or not
 * with `wanted_id`, which may be NULL. */
int jg_transfer_open(struct jg_transfer *transfer, const char *wanted_id, struct jg_error *error);
/* Whether its recorder may still add to it. */
bool jg_transfer_may_grow(const struct jg_transfer *transfer);
/* Sends all whole records that the collector lacks. Returns how many bytes of an unfinished record
 * follow them; or -EAGAIN if the collector may take them later, -EBUSY if only this recording must
 * wait, -EACCES if it will take no recording of ours, and another error if it will not take this
 * one. */
int jg_transfer_send(struct jg_transfer *transfer, struct jg_http *http, const char *url,
                     struct jg_error *error);
