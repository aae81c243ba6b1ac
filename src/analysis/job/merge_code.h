/* Merges what the ranks know of their Python code. */
#pragma once

#include "analysis/digest/digest.h"
#include "analysis/job/job.h"

/* Adds the job's latest rank. `findings` are that rank's, and their places become the job's. */
void jg_merge_code(struct jg_job *job, const struct jg_digest *digest, struct jg_buffer *findings);
/* Once the outcome is known, whose place is of this digest until then. */
void jg_merge_code_finish(struct jg_job *job, const struct jg_digest *lead_digest);
