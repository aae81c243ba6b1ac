/* A checkpoint: how much of one recording one receiver has taken. Remote write cannot ask that, so
 * it is kept in a small file, whose lock also lets only one pusher send the recording at a time. */
#pragma once

#include "push/remote/claims.h"

/* The latest moment that the receiver has answered. */
struct jg_position {
    int64_t sample_us; /* of its sample in the recording; -1 before the first */
    int64_t time_ms;   /* of day, which no sample or stale marker so far is later than */
    char outcome[24];  /* its name, if the moment ended every series; or "" */
};

struct jg_checkpoint {
    struct jg_buffer path;
    int fd; /* or -1 */
    struct jg_position position;
    int64_t complete_size;  /* of the recording, once all of it is sent; or 0 */
    struct jg_buffer spans; /* of struct jg_claim_span */
};

/* Opens the file beside the recording, or under $XDG_STATE_HOME if that cannot be written. Whatever
 * it returns, the checkpoint is then that of a recording that was never sent, and must be closed.
 */
int jg_checkpoint_open(struct jg_checkpoint *checkpoint, const char *recording,
                       const struct jg_start *start, const char *url, struct jg_error *error);
/* Returns false if another pusher has it. */
bool jg_checkpoint_lock(const struct jg_checkpoint *checkpoint);
/* Returns false if the file is damaged. */
bool jg_checkpoint_read(struct jg_checkpoint *checkpoint);
/* Returns 0 or -errno. */
int jg_checkpoint_write(const struct jg_checkpoint *checkpoint);
void jg_checkpoint_close(struct jg_checkpoint *checkpoint);
