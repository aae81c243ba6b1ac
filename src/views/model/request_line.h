/* The advice as text to paste, in the form of the job's scheduler, or else in Slurm's. It is one
 * line, except for HTCondor. */
#pragma once

#include "analysis/job/job.h"
#include "views/model/request_shape.h"

/* The hints borrow from the job. */
struct jg_request_hints jg_request_hints_of(const struct jg_job *job);
/* The advice's memory, CPUs and time must be known. */
void jg_describe_request_line(struct jg_buffer *out, const struct jg_advice *advice,
                              const struct jg_allocation *allocation,
                              struct jg_request_hints hints);
