#include "recorder/stall/pace.h"

#include "base/clock.h"

#define SHORTEST_GAP_US (20 * JG_MILLISECOND)
#define USUAL_GAP_US JG_SECOND
#define QUICK_GAP_US (250 * JG_MILLISECOND)

enum {
    /* A stall is noticed up to two looks late, and ranks may need another to agree. */
    LOOKS_PER_THRESHOLD = 100,
    RARE_LOOKS_PER_THRESHOLD = 25,
    LOOKS_PER_AGE = 16,
    LOOKS_PER_QUIET = 4,
    /* As parts of a core: 0.005%, and 0.5% for ranks that may be about to time out. */
    USUAL_PARTS = 20000,
    RANKS_PARTS = 200,
};

int64_t jg_longest_look_gap_us(int64_t threshold_us)
{
    return jg_max(threshold_us / LOOKS_PER_THRESHOLD, SHORTEST_GAP_US);
}

static int64_t wanted_gap_us(const struct jg_stall_pace *pace, struct jg_stall_pace_input input)
{
    int64_t quiet_us = pace->looked_us - input.since_us;
    if (input.follows_suspects || pace->is_in_doubt)
        return QUICK_GAP_US;
    return quiet_us > 0 ? jg_max(quiet_us / LOOKS_PER_QUIET, QUICK_GAP_US)
                        : jg_max(input.now_us / LOOKS_PER_AGE, USUAL_GAP_US);
}

bool jg_stall_pace_reaches_threshold(const struct jg_stall_pace *pace,
                                     struct jg_stall_pace_input input)
{
    int64_t reached_us = input.since_us + input.threshold_us;
    return pace->looked_us < reached_us && reached_us <= input.now_us;
}

bool jg_stall_pace_is_due(const struct jg_stall_pace *pace, struct jg_stall_pace_input input)
{
    int64_t longest_us = jg_longest_look_gap_us(input.threshold_us);
    /* Ticks and looks take their time too, which tells in a short threshold. */
    int64_t rare_us = input.threshold_us / RARE_LOOKS_PER_THRESHOLD - JG_SECOND;
    int64_t affordable_us = pace->cost_us * (pace->has_ranks ? RANKS_PARTS : USUAL_PARTS);
    int64_t gap_us = jg_max(jg_min(wanted_gap_us(pace, input), longest_us),
                            jg_min(affordable_us, jg_max(rare_us, longest_us)));
    return input.now_us - pace->looked_us >= gap_us - gap_us / 8 ||
           jg_stall_pace_reaches_threshold(pace, input);
}
