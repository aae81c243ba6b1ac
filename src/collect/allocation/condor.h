/* Reads a job's request from the ads that HTCondor leaves in its scratch folder. */
#pragma once

#include "collect/allocation/environment.h"

void jg_condor_read(struct jg_allocation *allocation, struct jg_environment *environment);
