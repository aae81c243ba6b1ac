/* If rank 0 ends while other ranks still run, its line may be too small. It leaves its figures in a
 * hidden file, and the last rank to end prints a new line if the job came to need more. */
#pragma once

#include "analysis/job/job.h"

/* For the rank that prints the summary, once the job has its submission. */
void jg_last_rank_leave_advice(const struct jg_job *own);
/* For the others: whether it is worth reading the submission. It costs one look at a file. */
bool jg_last_rank_is_awaited(const struct jg_job *own);
/* Once they have read it. True for one rank at most. */
bool jg_last_rank_must_correct(const struct jg_job *own);
