/* The memory to request for ranks that run on one host at the same time. */
#pragma once

#include "analysis/advice/advice.h"
#include "analysis/job/host.h"

/* Sets the advice's figures on memory, other than those for a task or a CPU. */
void jg_advise_memory(struct jg_advice *advice, const struct jg_host *host, struct jg_rank_set set);
/* What the ranks of one step need between them. Those that left no recording are taken to need as
 * much as the largest. */
double jg_bytes_of_step(struct jg_rank_set step);
