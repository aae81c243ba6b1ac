/* The advice as text to paste, in the form of the job's scheduler, or else in Slurm's. It is one
 * line, except for HTCondor. */
#pragma once

#include "views/model/request_shape.h"

/* Appends nothing if the advice's memory, CPUs or time is unknown. */
void jg_describe_request_line(struct jg_buffer *out, const struct jg_advice *advice,
                              const struct jg_allocation *allocation,
                              struct jg_request_hints hints);
