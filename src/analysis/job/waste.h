/* The findings on what a job was given: `memory-unused` and `nodes-unused`, which follow from its
 * advice, and the others that must agree with that advice. */
#pragma once

#include "analysis/job/job.h"

/* Call whenever the job's advice has changed. */
void jg_judge_waste(struct jg_job *job);
/* A container's limit reserves nothing, and its request cannot be seen from inside. */
bool jg_has_reserved_memory(const struct jg_job *job);
