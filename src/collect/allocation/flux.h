/* Reads a job's request from Flux's variables. A batch job is a Flux of its own, whose jobs we
 * take as its steps. */
#pragma once

#include "collect/allocation/environment.h"

void jg_flux_read(struct jg_allocation *allocation, struct jg_environment *environment);
/* Flux has no variable for the time limit. This takes it from what `flux job timeleft` prints. */
void jg_flux_take_time_left(struct jg_allocation *allocation, const char *answer);
