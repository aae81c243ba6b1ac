/* The CPUs to request for ranks that run on one host at the same time, and how they and the memory
 * divide among the scheduler's tasks. */
#pragma once

#include "analysis/advice/advice.h"
#include "analysis/job/rank_set.h"

/* Takes a set that is sorted by step. */
void jg_advise_tasks(struct jg_advice *advice, struct jg_rank_set set);
/* Raises the memory for each task and CPU, so that all of them together get `bytes`. */
void jg_divide_memory(struct jg_advice *advice, double bytes);
