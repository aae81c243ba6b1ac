/* A submission: all that came of submitting a script once. It may be an array of tasks, a task may
 * have had several attempts, and an attempt has steps. The advice for it covers them all. Without a
 * scheduler it is one launch of ranks. */
#pragma once

#include "analysis/job/read.h"

struct jg_submitted_step {
    char job_id[sizeof((struct jg_allocation *)0)->job_id];
    char name[sizeof((struct jg_step *)0)->name];
    char command[JG_BRIEF_COMMAND_BYTES];
    const char *path; /* of the rank that explains its outcome; borrowed from the catalog */
    int64_t array_index, restarts;
    enum jg_outcome_kind outcome;
    int64_t exit_code, signal;
    size_t rank_count;
    double started_at, wall_seconds, cpu_seconds, peak_bytes;
};

/* Zeroed, it is empty. */
struct jg_submission {
    struct jg_identity member;
    struct jg_advice advice;
    struct jg_buffer steps; /* of struct jg_submitted_step: by task, attempt and start */
    size_t task_count, attempt_count;
    int64_t array_tasks; /* how many were submitted, or unknown */
    /* Of the last attempt of a task that failed, or else of the one that needs most memory. */
    struct jg_identity telling;
    bool lacks_ranks;  /* a step has fewer recordings than ranks */
    bool is_cut_short; /* some of its recordings may not have been read */
    bool may_go_on;    /* it was read as one of its steps ended */
};

/* Whether a job can have steps, tasks or ranks beyond those that it was made of. */
bool jg_job_may_be_a_part(const struct jg_job *job);
/* From a grouped catalog, which must outlive it. `known` is a job that was read already, which
 * saves reading it again, or NULL. Returns false if none of its recordings can be read. */
bool jg_submission_read(struct jg_submission *submission, const struct jg_catalog *catalog,
                        const struct jg_identity *member, const struct jg_job *known);
/* Makes one job of all the steps of the attempt that `member` is of. */
int jg_job_read_attempt(struct jg_job *job, const struct jg_catalog *catalog,
                        const struct jg_identity *member, struct jg_error *error);
/* Whether a step of this job's task has ranks that still run. */
bool jg_has_running_ranks(const struct jg_submission *submission, const struct jg_job *own);
/* Gives a job the submission's advice. The job borrows the submission. */
void jg_job_join(struct jg_job *job, const struct jg_submission *submission);
/* The steps of the job's submission, or else its own, which it then lists in `storage`. */
const struct jg_buffer *jg_submitted_steps(struct jg_buffer *storage, const struct jg_job *job);
struct jg_identity jg_identity_of_job(const struct jg_job *job);
void jg_submission_free(struct jg_submission *submission);
#define JG_AUTO_SUBMISSION __attribute__((cleanup(jg_submission_free))) struct jg_submission
