/* Which rank failed first, when each host has a clock of its own.
 *
 * Two hosts' start times differ because their clocks do, or because they really began apart. A
 * wrong clock shifts a host's end as far as its start, while ranks that began apart still end
 * together. So the failures are ordered twice: by the clocks, and by the time since each host's
 * start. The second order is used if it puts the failures clearly closer together. */
#pragma once

#include "analysis/job/rank.h"

/* Returns the rank's index, or -1. `is_sure` is false if clock skew may have decided the order. */
int jg_find_first_failure(const struct jg_rank *ranks, size_t count, bool *is_sure);
