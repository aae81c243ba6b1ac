/* When to look for progress. Times are the job's age. */
#pragma once

#include "base/budget.h"

struct jg_stall_pace {
    int64_t looked_us, cost_us;
    bool is_in_doubt;
    struct jg_budget budget;
};

struct jg_stall_pace_input {
    int64_t now_us, since_us, threshold_us;
    bool follows_suspects;
};

void jg_stall_pace_init(struct jg_stall_pace *pace);
/* Whatever the looks cost. */
int64_t jg_longest_look_gap_us(int64_t threshold_us);
/* Whether the threshold has been reached since the last look. */
bool jg_stall_pace_reaches_threshold(const struct jg_stall_pace *pace,
                                     struct jg_stall_pace_input input);
bool jg_stall_pace_is_due(struct jg_stall_pace *pace, struct jg_stall_pace_input input);
void jg_stall_pace_take_look(struct jg_stall_pace *pace, int64_t now_us);
void jg_stall_pace_take_result(struct jg_stall_pace *pace, int64_t cost_us, bool is_in_doubt);
