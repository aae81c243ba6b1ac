/* A token bucket that limits optional work, in CPU microseconds or in bytes. */
#pragma once

#include "base/number.h"

struct jg_budget {
    int64_t most;
    int64_t us_per_unit; /* of CPU time, 100 allows one percent of a core */
    int64_t spent;       /* and not yet refilled */
    int64_t refilled_at_us;
};

static inline int64_t jg_budget_left(struct jg_budget *budget, int64_t now_us)
{
    int64_t refill = (now_us - budget->refilled_at_us) / budget->us_per_unit;
    budget->spent = jg_max(budget->spent - refill, 0);
    budget->refilled_at_us += refill * budget->us_per_unit;
    return budget->most - budget->spent;
}
