/* Reads a job's request from LSF's variables. */
#pragma once

#include "collect/allocation/environment.h"

void jg_lsf_read(struct jg_allocation *allocation, struct jg_environment *environment);
