/* The most memory that a host's ranks are known to have held at the same time. It is a lower bound:
 * between two samples, each rank counts with its lowest reading. */
#pragma once

#include "analysis/job/rank.h"

/* `most_duplicate_bytes` is the most that the ranks' samples can have counted more than once. */
double jg_concurrent_peak(struct jg_rank *const *ranks, size_t count, double most_duplicate_bytes);
