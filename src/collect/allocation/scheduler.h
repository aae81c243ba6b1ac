/* Reads the job id, the request and the ranks from the variables of Slurm, PBS, LSF, Grid Engine,
 * torchrun and MPI launchers. */
#pragma once

#include "collect/allocation/environment.h"
#include "recording/records.h"

/* Fills a reset allocation with the job's identity and its request for this node. The sources
 * are set to the names of the variables. */
void jg_scheduler_read(struct jg_allocation *allocation, struct jg_environment *environment);
