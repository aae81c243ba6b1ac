/* The advice, as a line to paste and the words around it. */
#pragma once

#include "analysis/job/job.h"

/* In the form of the job's scheduler, or else Slurm's. Appends nothing if a figure is unknown. */
void jg_describe_request(struct jg_buffer *out, const struct jg_job *job);
/* "Next time request at least this" */
const char *jg_request_heading(const struct jg_job *job);
/* What it adds to the measured figures. */
void jg_describe_margins(struct jg_buffer *out, const struct jg_job *job);
