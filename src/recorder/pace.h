/* When to take the next sample, and which samples to write. */
#ifndef JG_RECORDER_PACE_H
#define JG_RECORDER_PACE_H

#include "base/budget.h"
#include "base/clock.h"

#define JG_SHORTEST_INTERVAL_US (10 * JG_MILLISECOND)

struct jg_pace {
    int64_t fixed_us; /* JG_UNKNOWN if the user left it to us */
    int64_t due_us;   /* of the next regular sample */
    int64_t cpu_us;   /* ours, at the previous sample */
    bool hurried;
    struct jg_budget budget;
};

void jg_pace_init(struct jg_pace *pace, int64_t fixed_us);
/* The regular interval for a job of this age. */
int64_t jg_pace_interval_us(const struct jg_pace *pace, int64_t age_us);
/* Whether this sample is a regular one, rather than an extra whose extremes go into the next. */
bool jg_pace_take_regular(struct jg_pace *pace, int64_t age_us);
/* The time to the next sample. `wanted_us` asks for less than the regular interval, which is
 * granted while such samples have cost under half a percent of a core. `needed_us` does the same,
 * and down to the first interval it is granted whatever the cost. */
int64_t jg_pace_next_us(struct jg_pace *pace, int64_t age_us, int64_t wanted_us, int64_t needed_us);

#endif
