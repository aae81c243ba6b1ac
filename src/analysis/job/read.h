/* Makes a job from its recordings. Whatever a job is made from must outlive it, and the job must
 * stay in place. Free it after a failure too. */
#pragma once

#include "analysis/catalog/catalog.h"
#include "analysis/job/job.h"

/* The nested entries must come last. Fails if none can be read. */
int jg_job_read(struct jg_job *job, const struct jg_catalog_entry *entries, size_t count,
                struct jg_error *error);
/* The same, for a caller that has the digest of one of the entries `at_hand`, or else NULL. */
int jg_job_read_with(struct jg_job *job, const struct jg_catalog_entry *entries, size_t count,
                     const struct jg_digest *at_hand, struct jg_error *error);
/* From a digest for each entry. NULL ones are left out; false if all are, or without memory. */
bool jg_job_of_digests(struct jg_job *job, const struct jg_catalog_entry *entries,
                       const struct jg_digest *const *digests, size_t count);
bool jg_job_of_one(struct jg_job *job, const struct jg_digest *digest, const char *path);
void jg_job_free(struct jg_job *job);
#define JG_AUTO_JOB __attribute__((cleanup(jg_job_free))) struct jg_job

/* A recording that is read as it is made. Zeroed, it is empty. It lasts as long as its process. */
struct jg_growing_recording {
    struct jg_buffer unread;
    struct jg_digest *digest;
};

void jg_growing_recording_add(struct jg_growing_recording *recording, const void *bytes,
                              size_t size);
/* Reads what has been added, which is otherwise put off until there is a batch. */
void jg_growing_recording_catch_up(struct jg_growing_recording *recording);
/* `path` may be NULL. */
bool jg_job_of_growing(struct jg_job *job, struct jg_growing_recording *recording,
                       const char *path);
