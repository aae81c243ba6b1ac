/* Finds the steady growth of a memory leak, and tells it from a ramp at start-up, a cache that
 * fills, and a sawtooth: memory that is taken and freed again and again. */
#pragma once

#include "analysis/findings/rule_input.h"

/* Growth is judged by comparing its quarters. */
enum {
    JG_QUARTERS = 4
};

struct jg_steady_growth {
    jg_bucket_set buckets; /* empty if memory did not grow steadily */
    int first, last;       /* of those buckets */
    double from_bytes, to_bytes;
    double bytes_per_second;
};

/* The longest steady growth that lasts until the job ends. `lows` has the least memory in each
 * bucket. */
struct jg_steady_growth jg_steady_growth_find(const struct jg_rule_input *input,
                                              const struct jg_curve *lows);
