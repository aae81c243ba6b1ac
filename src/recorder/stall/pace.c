#include "recorder/stall/pace.h"

#include "base/clock.h"

#define SHORTEST_GAP_US (20 * JG_MILLISECOND)
#define USUAL_GAP_US JG_SECOND
#define QUICK_GAP_US (250 * JG_MILLISECOND)

enum {
    /* A stall is noticed up to three looks late, and ranks may need two more to agree. */
    LOOKS_PER_THRESHOLD = 100,
    LOOKS_PER_AGE = 16,
    LOOKS_PER_QUIET = 4,
    /* As parts of a core: 0.02% for all looks, and 0.5% while ranks stand still. */
    USUAL_PARTS = 5000,
    SUSPECTS_PARTS = 200,
};

void jg_stall_pace_init(struct jg_stall_pace *pace)
{
    *pace =
        (struct jg_stall_pace){.budget = {.most = 30 * JG_MILLISECOND, .us_per_unit = USUAL_PARTS}};
}

int64_t jg_longest_look_gap_us(int64_t threshold_us)
{
    return jg_max(threshold_us / LOOKS_PER_THRESHOLD, SHORTEST_GAP_US);
}

static int64_t wanted_gap_us(struct jg_stall_pace *pace, struct jg_stall_pace_input input)
{
    int64_t quiet_us = pace->looked_us - input.since_us;
    int64_t usual_us = jg_max(input.now_us / LOOKS_PER_AGE, USUAL_GAP_US);
    int64_t affordable_us = jg_max(pace->cost_us * SUSPECTS_PARTS, QUICK_GAP_US);
    if (input.follows_suspects)
        return affordable_us;
    if (quiet_us > 0)
        return jg_max(quiet_us / LOOKS_PER_QUIET, jg_min(affordable_us, usual_us));
    if (jg_budget_left(&pace->budget, input.now_us) <= 0)
        return INT64_MAX;
    return pace->is_in_doubt ? QUICK_GAP_US : usual_us;
}

bool jg_stall_pace_reaches_threshold(const struct jg_stall_pace *pace,
                                     struct jg_stall_pace_input input)
{
    int64_t reached_us = input.since_us + input.threshold_us;
    return pace->looked_us < reached_us && reached_us <= input.now_us;
}

bool jg_stall_pace_is_due(struct jg_stall_pace *pace, struct jg_stall_pace_input input)
{
    int64_t gap_us = jg_min(wanted_gap_us(pace, input), jg_longest_look_gap_us(input.threshold_us));
    return input.now_us - pace->looked_us >= gap_us - gap_us / 4 ||
           jg_stall_pace_reaches_threshold(pace, input);
}

void jg_stall_pace_take_look(struct jg_stall_pace *pace, int64_t now_us)
{
    pace->looked_us = now_us;
}

void jg_stall_pace_take_result(struct jg_stall_pace *pace, int64_t cost_us, bool is_in_doubt)
{
    /* A snapshot costs far more than the looks after it. */
    pace->cost_us = jg_min(cost_us, 2 * pace->cost_us + JG_MILLISECOND);
    pace->is_in_doubt = is_in_doubt;
    pace->budget.spent = jg_min(pace->budget.spent + cost_us, 2 * pace->budget.most);
}
