/* Which lines built a process's present size. It reads nothing itself.
 *
 * A sample that finds memory larger than the last proves nothing about its line, since most samples
 * of a loop land in its slowest line. So growth is given only to a stack that was seen while page
 * faults came, and the rest stays without a place. */
#pragma once

#include "recording/stack_table.h"

enum {
    JG_GROWTH_STEPS = 24
};

struct jg_growth_step {
    jg_stack stack; /* 0 if the samples do not show it */
    int32_t visits; /* to its place that added to it; without a place, the readings that did */
    int64_t kib;
    int64_t since_us, at_us; /* when it first and last grew */
};

struct jg_growth_reading {
    int64_t time_us, cpu_us, kib;
    jg_stack stack; /* of the thread that is likeliest to have grown it */
    bool is_running;
    bool is_faulting; /* just before that stack was read, and just after */
};

/* Zero it, and set the time and the size that it was born with in `last`. */
struct jg_growth {
    struct jg_growth_reading last;
    struct jg_growth_step steps[JG_GROWTH_STEPS]; /* the oldest first */
    int count;
    int64_t last_gain_kib;
    int64_t sighted_us;            /* when it was last seen to grow at a place */
    int64_t stride_kib, stride_us; /* the most between two such sightings, in a steady climb */
    bool has_left;                 /* the place of the top step, since that last grew */
    bool has_fallen;               /* since then */
    int64_t loop_us;               /* when a place was last seen to grow on a later visit; or 0 */
};

void jg_growth_take(struct jg_growth *growth, const struct jg_stack_table *table,
                    const struct jg_growth_reading *reading);
/* The number of steps without the last, if that only continues a steady climb at the one before. */
int jg_growth_count_placed(const struct jg_growth *growth);
/* The sum of the steps at a stack's place. */
int64_t jg_growth_at_place(const struct jg_growth *growth, const struct jg_stack_table *table,
                           jg_stack stack);
