/* Names the job's user without NSS, whose lookups can wait for a server. */
#pragma once

#include "collect/allocation/environment.h"

/* Leaves a name that the scheduler gave. */
void jg_user_find(struct jg_allocation *allocation, const struct jg_environment *environment);
