/* For `report`: gives each job the advice for its whole submission, and finds a job by its id. */
#pragma once

#include "analysis/job/submission.h"
#include "options/command.h"

/* Zero it, then set `given`. */
struct jg_submissions {
    const struct jg_catalog *given; /* what the user named */
    struct jg_catalog all;          /* those, and the other recordings of their folders */
    struct jg_submission latest;
};

/* The job borrows from `submissions` until the next call. */
void jg_submissions_join(struct jg_submissions *submissions, struct jg_job *job);
/* Makes one job of all the steps of a scheduler's job. For an array it takes a task that failed, or
 * else the largest, and for a requeued job the last attempt. Free the job after a failure too. */
int jg_submissions_read_job(struct jg_submissions *submissions, struct jg_job *job, const char *id,
                            struct jg_error *error);
void jg_submissions_free(struct jg_submissions *submissions);
#define JG_AUTO_SUBMISSIONS __attribute__((cleanup(jg_submissions_free))) struct jg_submissions
