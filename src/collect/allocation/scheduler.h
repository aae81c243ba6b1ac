/* Tells which scheduler runs the job, and has it and the job's launcher read. */
#pragma once

#include "collect/allocation/environment.h"
#include "recording/records.h"

/* Fills a reset allocation with the job's identity, its rank and its request for this node. The
 * sources are set to the names of the variables. `cgroup` is the path of the process's own. */
void jg_scheduler_read(struct jg_allocation *allocation, struct jg_environment *environment,
                       const char *cgroup);
