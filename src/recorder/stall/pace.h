/* When to look for progress. Times are the job's age. */
#pragma once

#include "base/number.h"

/* Of the latest look. Zeroed, there has been none. */
struct jg_stall_pace {
    int64_t looked_us, cost_us;
    bool is_in_doubt; /* it had nothing to compare with */
    bool has_ranks;
};

struct jg_stall_pace_input {
    int64_t now_us, since_us, threshold_us;
    bool follows_suspects;
};

/* While looks are cheap. */
int64_t jg_longest_look_gap_us(int64_t threshold_us);
/* Whether the threshold has been reached since the last look. */
bool jg_stall_pace_reaches_threshold(const struct jg_stall_pace *pace,
                                     struct jg_stall_pace_input input);
bool jg_stall_pace_is_due(const struct jg_stall_pace *pace, struct jg_stall_pace_input input);
