/* Which of a job's ranks prints a summary, so that a thousand of them do not. */
#pragma once

#include "analysis/job/job.h"

/* Rank 0 does if it succeeds, and the first rank to fail does. They settle that through a hidden
 * file beside their recordings. */
bool jg_is_summary_rank(const struct jg_job *own);
/* Appends a line that says whose summary this is, if there are others. */
void jg_summary_rank_add_remark(struct jg_buffer *out, const struct jg_job *own);
/* Appends the path of such a hidden file, which is the same for all ranks of a launch. */
void jg_name_ranks_file(struct jg_buffer *path, const struct jg_job *own, const char *purpose);
