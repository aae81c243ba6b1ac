/* The finding `stalled`, in words. */
#pragma once

#include "analysis/job/job.h"
#include "recording/suspects.h"

/* For the job's stall, whose times are set. `blame` is as in recording/blame_text.h. */
void jg_add_stall_finding(struct jg_job *job, const struct jg_suspects *suspects,
                          const char *blame);
/* For one whose own records are lost. */
void jg_add_stall_finding_of_alert(struct jg_job *job, const struct jg_alert *alert);
