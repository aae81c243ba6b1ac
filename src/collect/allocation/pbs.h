/* Reads a job's request from the variables and files of PBS Pro, OpenPBS or Torque. */
#pragma once

#include "collect/allocation/environment.h"

void jg_pbs_read(struct jg_allocation *allocation, struct jg_environment *environment);
