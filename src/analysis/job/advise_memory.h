/* The memory to request for ranks that run on one host at the same time. */
#pragma once

#include "analysis/advice/advice.h"
#include "analysis/job/host.h"

/* Sets the advice's figures on memory, other than those for a task or a CPU. */
void jg_advise_memory(struct jg_advice *advice, const struct jg_host *host, struct jg_rank_set set);
/* The same for one step's own limit, which the rest of the script does not count against. */
double jg_advise_memory_of_step(struct jg_rank_set step);
