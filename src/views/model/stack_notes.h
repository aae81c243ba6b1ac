/* Says why a job, or some of it, has no Python stacks. */
#pragma once

#include "analysis/job/job.h"

bool jg_job_has_stacks(const struct jg_job *job);
/* Appends a list of strings, which may hold any bytes. A job without stacks gets one at least. */
void jg_list_stack_notes(struct jg_buffer *notes, const struct jg_job *job);
