/* Makes the threads of a job's stall its last stacks, for the views of those. */
#pragma once

#include "analysis/job/job.h"
#include "recording/suspects.h"

/* `seen_at` is the last time at which they were so, in seconds since 1970. */
void jg_show_stalled_threads(struct jg_job *job, const struct jg_suspects *suspects,
                             double seen_at);
