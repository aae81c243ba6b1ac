/* The advice as a line to paste, in the form of the job's scheduler, or else in Slurm's. */
#pragma once

#include "analysis/advice/advice.h"

/* The advice's memory, CPUs and time must be known. */
void jg_describe_request_line(struct jg_buffer *out, const struct jg_advice *advice,
                              const struct jg_allocation *allocation);
