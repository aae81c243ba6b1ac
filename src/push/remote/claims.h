/* Chooses one recording to send the series of a host, a cgroup or a GPU that several ranks record,
 * so that none is sent twice. Pushers on one machine agree on that too. Not thread-safe. */
#pragma once

#include "recording/records.h"

/* Zero it, and set `url`. */
struct jg_claims {
    const char *url;
    void *tree;
    struct jg_claim *latest;
};

/* The times of day between which a recording has sent the series of a host, cgroup or GPU. */
struct jg_claim_span {
    uint64_t key;
    int64_t from_ms, until_ms;
};

/* The hash that identifies one of those. */
uint64_t jg_key_of(const char *text);

/* Whether the recording that began with `claimant` sends the series of `key` at this time. */
bool jg_claims_take(struct jg_claims *claims, uint64_t key, const struct jg_start *claimant,
                    int64_t time_ms);
/* Marks a span as sent by an earlier pusher, so that no recording sends it again. */
void jg_claims_restore(struct jg_claims *claims, const struct jg_claim_span *span);
/* Gives up a recording's claims, from the last time that it sent. */
void jg_claims_release(struct jg_claims *claims, const struct jg_start *claimant);
void jg_claims_free(struct jg_claims *claims);
