/* Gives each job the advice for its whole submission, from the other recordings of its folder. */
#pragma once

#include "analysis/job/submission.h"

/* Zero it, then set `given`. */
struct jg_submissions {
    const struct jg_catalog *given; /* what the user named */
    struct jg_catalog all;          /* those, and the other recordings of their folders */
    struct jg_submission latest;
};

/* The job borrows from `submissions` until the next call. */
void jg_submissions_join(struct jg_submissions *submissions, struct jg_job *job);
void jg_submissions_free(struct jg_submissions *submissions);
#define JG_AUTO_SUBMISSIONS __attribute__((cleanup(jg_submissions_free))) struct jg_submissions
