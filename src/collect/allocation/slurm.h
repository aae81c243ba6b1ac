/* Reads a job's request from Slurm's variables. */
#pragma once

#include "collect/allocation/environment.h"

void jg_slurm_read(struct jg_allocation *allocation, struct jg_environment *environment);
