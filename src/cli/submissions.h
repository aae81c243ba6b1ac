/* For `report` and `stacks`: gives each job the advice for its whole submission, and finds a job by
 * its id. */
#pragma once

#include "analysis/job/submission.h"
#include "options/command.h"

extern const struct jg_option jg_job_option;
#define JG_EMPTY_JOB_ID "--job needs a job's id, such as 4711"

/* Zero it, then set `given`. */
struct jg_submissions {
    const struct jg_catalog *given; /* what the user named */
    struct jg_catalog all;          /* those, and the other recordings of their folders */
    struct jg_submission latest;
};

/* The job borrows from `submissions` until the next call. */
void jg_submissions_join(struct jg_submissions *submissions, struct jg_job *job);
/* Shows one job made of all the steps of a scheduler's job. For an array it takes a task that
 * failed, or else the largest, and for a requeued job the last attempt. Returns an exit code. */
int jg_submissions_show_job(struct jg_submissions *submissions, const char *id,
                            void (*show)(void *context, struct jg_job *job), void *context);
void jg_submissions_free(struct jg_submissions *submissions);
#define JG_AUTO_SUBMISSIONS __attribute__((cleanup(jg_submissions_free))) struct jg_submissions
