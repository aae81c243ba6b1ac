/* A lower bound on the memory of a host's ranks: the least that each held between its samples,
 * added up moment by moment. */
#ifndef JG_ANALYSIS_JOB_CONCURRENT_PEAK_H
#define JG_ANALYSIS_JOB_CONCURRENT_PEAK_H

#include "analysis/job/rank.h"

/* `most_twice_bytes` is the most that their samples can have counted more than once. */
double jg_concurrent_peak(struct jg_rank *const *ranks, size_t count, double most_twice_bytes);

#endif
