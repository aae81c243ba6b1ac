/* What the cgroup that a scheduler made for a job tells of the job as a whole, beyond one step. */
#pragma once

#include "collect/cgroup/limits.h"
#include "recording/allocation.h"

/* Call once the allocation's limits are known. */
void jg_job_cgroup_read(struct jg_allocation *allocation, const struct jg_cgroup_limits *cgroups);
