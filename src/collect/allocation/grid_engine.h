/* Reads a job's request from Grid Engine's variables and files. */
#pragma once

#include "collect/allocation/environment.h"

void jg_grid_engine_read(struct jg_allocation *allocation, struct jg_environment *environment);
