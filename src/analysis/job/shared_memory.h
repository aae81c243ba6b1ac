/* The memory of ranks on one host, which may count the same shared objects, and need not peak at
 * the same time. */
#ifndef JG_ANALYSIS_JOB_SHARED_MEMORY_H
#define JG_ANALYSIS_JOB_SHARED_MEMORY_H

#include "analysis/job/rank.h"

struct jg_held {
    double peak_bytes, possible_bytes, mean_bytes, shared_bytes;
    struct jg_peak_parts parts;
    double advice_bytes;
    double most_twice_bytes; /* that their samples can have counted more than once */
};

/* Of ranks that may have run side by side. Raises the `twice_bytes` of each to its share. */
struct jg_held jg_held_together(struct jg_rank *const *ranks, size_t count);
#endif
