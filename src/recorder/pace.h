/* When to take the next sample, and the probes of memory between samples. */
#pragma once

#include "base/budget.h"
#include "base/clock.h"

#define JG_SHORTEST_INTERVAL_US (10 * JG_MILLISECOND)
#define JG_FIRST_INTERVAL_US (100 * JG_MILLISECOND)

struct jg_pace {
    int64_t fixed_us; /* JG_UNKNOWN if the user left it to us */
    int64_t calm_us;  /* the longest gap between readings, while the job only computes; else 0 */
    int64_t due_us;   /* of the next regular sample */
    int64_t cpu_us;   /* ours, at the previous sample */
    int64_t cost_us;  /* of a probe, lately */
    bool is_probing;  /* the next tick comes before the next sample is due */
    bool is_hurried;  /* and is paid for from the budget */
    struct jg_budget budget;
};

void jg_pace_init(struct jg_pace *pace, int64_t fixed_us);
/* The regular interval for a job of this age. */
int64_t jg_pace_interval_us(const struct jg_pace *pace, int64_t age_us);
/* Whether a tick at this age is a sample, rather than a probe. */
bool jg_pace_is_regular(const struct jg_pace *pace, int64_t age_us);
void jg_pace_take_regular(struct jg_pace *pace, int64_t age_us);

/* Times from one tick to the next. Those that are longer than the interval ask for nothing. */
struct jg_pace_requests {
    int64_t longest_us; /* granted while that costs under 1% of a core */
    int64_t wanted_us;  /* granted while the budget lasts, which gains 0.1% of a core */
    int64_t needed_us;  /* likewise, and down to the first interval whatever the cost */
};

int64_t jg_pace_next_us(struct jg_pace *pace, int64_t age_us, struct jg_pace_requests requests);
