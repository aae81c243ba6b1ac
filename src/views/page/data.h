/* All that a page shows of a job, as JSON, in a size that does not grow with its length. */
#pragma once

#include "analysis/job/job.h"

/* Reads the job's files once more, for the charts. */
int jg_page_data(struct jg_buffer *out, const struct jg_job *job, struct jg_error *error);
