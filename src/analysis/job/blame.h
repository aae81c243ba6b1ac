/* The outcome of a job, from those of its ranks: which rank failed first, and how many after it. */
#pragma once

#include "analysis/job/job.h"

/* The lead rank explains the job's outcome: the first to fail, else one that has no end, else the
 * lowest. `is_sure` is false if clock skew may have decided the choice. */
const struct jg_rank *jg_choose_lead(const struct jg_job *job, bool *is_sure);
/* Adds to `own`, the lead rank's outcome, what the other ranks show. */
struct jg_outcome jg_blame_ranks(const struct jg_job *job, const struct jg_outcome *own,
                                 bool is_sure);
