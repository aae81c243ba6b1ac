/* Reads the job's rank from the variables of torchrun, MPI launchers and schedulers. */
#pragma once

#include "collect/allocation/environment.h"

/* After the scheduler is known. `cgroup` is the path of the process's own. */
void jg_launchers_read(struct jg_allocation *allocation, struct jg_environment *environment,
                       const char *cgroup);
