/* Works out what to request for a job: all its steps, on the node that needs most. */
#pragma once

#include "analysis/job/job.h"

/* For a job whose hosts and steps are known. */
struct jg_advice jg_advise(const struct jg_job *job);
/* Makes `advice` the job's, unless it is too early to give any, and brings the findings into line
 * with it. The advice may cover more steps than the job has. */
void jg_job_take_advice(struct jg_job *job, const struct jg_advice *advice);
