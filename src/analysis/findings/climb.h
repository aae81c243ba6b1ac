/* Tells a leak from a start-up ramp, a cache that fills and a sawtooth. */
#ifndef JG_ANALYSIS_FINDINGS_CLIMB_H
#define JG_ANALYSIS_FINDINGS_CLIMB_H

#include "analysis/findings/rule_input.h"

struct jg_climb {
    jg_times times;  /* none if there is no climb */
    int first, last; /* buckets */
    double from_bytes, to_bytes;
    double bytes_per_second;
};

/* The longest steady rise that lasts until the job ends, of memory with these lows. */
struct jg_climb jg_climb_find(const struct jg_rule_input *input, const struct jg_curve *lows);

#endif
