/* How a job's ranks differ: the spread of their figures, and those that left no recording. */
#pragma once

#include "analysis/job/job.h"

void jg_find_spreads(struct jg_job *job);
/* Unless the recordings are all those of a folder, a single one may be all that was asked for. */
void jg_find_missing_ranks(struct jg_job *job, bool is_of_folder);
