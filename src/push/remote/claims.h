/* Which recording speaks for a host, a cgroup or a GPU that several of a job see. The pushers on
 * one machine settle that among themselves too. Not thread-safe. */
#ifndef JG_PUSH_REMOTE_CLAIMS_H
#define JG_PUSH_REMOTE_CLAIMS_H

#include "recording/records.h"

/* Zero it, and set `url`. */
struct jg_claims {
    const char *url;
    void *tree;
    struct jg_claim *latest;
};

/* The times of day between which a recording has spoken for a thing. */
struct jg_span {
    uint64_t key;
    int64_t from_ms, until_ms;
};

/* A hash, by which things are known. */
uint64_t jg_key_of(const char *text);

/* Whether the recording that began with `claimant` speaks for a thing at this time of day. */
bool jg_claims_take(struct jg_claims *claims, uint64_t key, const struct jg_start *claimant,
                    int64_t time_ms);
/* Keeps all from speaking where an earlier pusher has. */
void jg_claims_restore(struct jg_claims *claims, const struct jg_span *span);
/* Lets others speak for its things after the last time that it did. */
void jg_claims_release(struct jg_claims *claims, const struct jg_start *claimant);
void jg_claims_free(struct jg_claims *claims);

#endif
