/* At which lines a process grew to its present size. It reads nothing itself.
 *
 * A sample that finds memory larger than the last proves nothing about its line, since most samples
 * of a loop land in its slowest line. So growth is given only to a stack that was seen while page
 * faults came, and the rest stays without a place. */
#pragma once

#include "recorder/stacks/steps.h"

struct jg_growth_reading {
    int64_t time_us, cpu_us, kib;
    jg_stack stack; /* of the thread that is likeliest to have grown it */
    bool is_running;
    bool is_faulting; /* just before that stack was read, and just after */
    bool has_rival;   /* another thread takes faults at another place, so the growth may be its */
};

/* Zero it, and set the time and the size that it was born with in `last`. */
struct jg_growth {
    struct jg_growth_reading last;
    struct jg_steps steps;
    int64_t last_gain_kib, last_gap_us;
    int64_t recent_gain_kib; /* in a gap at this place, fading by half with each */
    int64_t falling_kib;     /* a fall is taken from the steps once its whole size is known */
    int64_t rebound_kib;     /* small rises in the course of that fall */
    bool is_fall_prompt;
    int64_t sighted_us;            /* when it was last seen to grow at a place */
    int64_t stride_kib, stride_us; /* the most between two such sightings, in a steady climb */
    bool has_left;                 /* the place of the top step, since that last grew */
    int64_t deepest_fall_kib;      /* since then */
    int64_t loop_us;               /* when a place was last seen to grow on a later visit; or 0 */
};

void jg_growth_take(struct jg_growth *growth, const struct jg_stack_table *table,
                    const struct jg_growth_reading *reading);
/* Its steps now. The last is left out if it only continues a steady climb at the one before. */
struct jg_steps jg_growth_steps(const struct jg_growth *growth, const struct jg_stack_table *table);
