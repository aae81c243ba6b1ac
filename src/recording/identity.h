/* Which job a recording belongs to, from its first records alone. */
#pragma once

#include "recording/records.h"

struct jg_identity {
    int64_t started_us; /* the time of day; unknown if the recording does not say */
    int64_t rank;       /* unknown where it may repeat within a job */
    int64_t file_bytes; /* of copies, the longest counts; 0 unless it was read from a file */
    int64_t uid;        /* of whoever ran it, if the recording says */
    bool is_own_file;
    char id[24], enclosing_id[24];
    char host[72];
    char cgroup[320];
    char key[256];

    /* As in the allocation. */
    char scheduler[16], job_id[64], array_id[64], name[64];
    int64_t array_index, restarts, job_unix_us, step_id;
};

/* Recordings with equal keys are of one job, or of attempts at it: then a rank repeats. */
void jg_job_key(struct jg_buffer *key, const struct jg_start *start,
                const struct jg_allocation *allocation);
void jg_identity_find(struct jg_identity *identity, const struct jg_start *start,
                      const struct jg_allocation *allocation);
/* A file that cannot be read is a job of its own. Returns the start record, without its command. */
struct jg_start jg_identity_read(struct jg_identity *identity, const char *path);
/* Whether the figures of `outer` include those of `inner`. The enclosing id alone does not tell:
 * `srun` passes it to tasks that are not its descendants. */
bool jg_identity_encloses(const struct jg_identity *outer, const struct jg_identity *inner);
/* Whether both came of submitting a script once: steps, attempts or array tasks of one job. */
bool jg_identity_shares_submission(const struct jg_identity *a, const struct jg_identity *b);
/* Whether `id` is that of its job, its array or, as 41_7, its task of that array. */
bool jg_identity_has_id(const struct jg_identity *identity, const char *id);
