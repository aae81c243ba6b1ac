/* A job's stall: the finding, and what it changes in the outcome and in the other findings. */
#pragma once

#include "analysis/job/job.h"

/* Call for each rank that has been added. */
void jg_merge_stalls(struct jg_job *job, const struct jg_digest *digest);
/* Call once the outcome is known, and before the advice. */
void jg_find_stall(struct jg_job *job);
void jg_job_stall_free(struct jg_job_stall *stall);
