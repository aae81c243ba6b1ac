#include "recorder/pace.h"

#define FIRST_INTERVAL_US (100 * JG_MILLISECOND)
#define LAST_INTERVAL_US JG_SECOND

enum {
    SAMPLES_PER_AGE = 100
};

void jg_pace_init(struct jg_pace *pace, int64_t fixed_us)
{
    *pace = (struct jg_pace){.fixed_us = fixed_us,
                             .budget = {.most = 150 * JG_MILLISECOND, .us_per_unit = 200}};
}

int64_t jg_pace_interval_us(const struct jg_pace *pace, int64_t age_us)
{
    /* In whole steps, so that the timer is seldom set. */
    int64_t relaxed = age_us / SAMPLES_PER_AGE / FIRST_INTERVAL_US * FIRST_INTERVAL_US;
    return jg_or(pace->fixed_us, jg_clamp(relaxed, FIRST_INTERVAL_US, LAST_INTERVAL_US));
}

bool jg_pace_take_regular(struct jg_pace *pace, int64_t age_us)
{
    if (pace->hurried && age_us + JG_SHORTEST_INTERVAL_US / 2 < pace->due_us)
        return false;
    pace->due_us = age_us + jg_pace_interval_us(pace, age_us);
    return true;
}

int64_t jg_pace_next_us(struct jg_pace *pace, int64_t age_us, int64_t wanted_us, int64_t needed_us)
{
    int64_t regular_us = jg_pace_interval_us(pace, age_us);
    wanted_us = jg_min(wanted_us, needed_us);
    bool wanted = !jg_known(pace->fixed_us) && wanted_us < regular_us;
    if (!wanted && !pace->hurried)
        return regular_us;

    int64_t cpu_us = jg_clock_us(CLOCK_PROCESS_CPUTIME_ID);
    if (pace->hurried)
        pace->budget.spent =
            jg_min(pace->budget.spent + cpu_us - pace->cpu_us, 2 * pace->budget.most);
    pace->cpu_us = cpu_us;
    int64_t left_us = jg_budget_left(&pace->budget, age_us);
    /* Slow down as the budget runs out, so that a long climb still has samples near its top. */
    int64_t affordable_us =
        left_us > 0 ? JG_SHORTEST_INTERVAL_US * (pace->budget.most / left_us) : regular_us;
    int64_t period_us =
        jg_min(jg_max(wanted_us, affordable_us), jg_max(needed_us, FIRST_INTERVAL_US));
    pace->hurried = wanted && period_us < regular_us;
    return pace->hurried ? period_us : regular_us;
}
