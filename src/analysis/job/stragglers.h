/* Finds the ranks that the others waited for, and makes the finding `straggler` of them. */
#pragma once

#include "analysis/job/job.h"

/* Needs the job's spreads and phases. */
void jg_find_stragglers(struct jg_job *job);
