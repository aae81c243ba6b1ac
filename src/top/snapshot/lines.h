/* Adds a column to top's tables with the line of Python that each row is at. */
#pragma once

#include "analysis/job/job.h"
#include "top/snapshot/snapshot.h"

/* For either table of jg_table_of_live_processes(). */
void jg_snapshot_add_process_lines(struct jg_snapshot *snapshot, const struct jg_job *job);
/* The rows' ids must still be the indices of the job's ranks. */
void jg_snapshot_add_rank_lines(struct jg_snapshot *snapshot, const struct jg_job *job);
