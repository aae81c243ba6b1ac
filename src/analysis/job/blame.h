/* The outcome of a job, from those of its ranks: which one failed first, and who else did. */
#ifndef JG_ANALYSIS_JOB_BLAME_H
#define JG_ANALYSIS_JOB_BLAME_H

#include "analysis/job/job.h"

/* The rank that explains the outcome. `is_sure` is cleared if clocks that differ may have chosen.
 */
const struct jg_rank *jg_choose_lead(const struct jg_job *job, bool *is_sure);
/* Takes the lead's own outcome. */
struct jg_outcome jg_blame_ranks(const struct jg_job *job, const struct jg_outcome *own,
                                 bool is_sure);

#endif
