#include "recorder/pace.h"

#define LAST_INTERVAL_US JG_SECOND
/* A tick may be this early or late. */
#define SLACK_US (JG_SHORTEST_INTERVAL_US / 2)

enum {
    SAMPLES_PER_AGE = 100,
    GAP_PER_COST = 100,
    COST_SMOOTHING = 8, /* a probe's cost is a moving average over about so many */
};

void jg_pace_init(struct jg_pace *pace, int64_t fixed_us)
{
    *pace = (struct jg_pace){.fixed_us = fixed_us,
                             .budget = {.most = 200 * JG_MILLISECOND, .us_per_unit = 1000}};
}

int64_t jg_pace_interval_us(const struct jg_pace *pace, int64_t age_us)
{
    /* In whole steps, so that the timer is seldom set. */
    int64_t relaxed = age_us / SAMPLES_PER_AGE / JG_FIRST_INTERVAL_US * JG_FIRST_INTERVAL_US;
    /* The first two steps take ten readings a second. If those are all alike, six will do. */
    if (pace->calm_us > 0 && relaxed <= 2 * JG_FIRST_INTERVAL_US)
        relaxed = pace->calm_us;
    return jg_or(pace->fixed_us, jg_clamp(relaxed, JG_FIRST_INTERVAL_US, LAST_INTERVAL_US));
}

bool jg_pace_is_regular(const struct jg_pace *pace, int64_t age_us)
{
    return !pace->is_probing || age_us + SLACK_US >= pace->due_us;
}

void jg_pace_take_regular(struct jg_pace *pace, int64_t age_us)
{
    pace->due_us = age_us + jg_pace_interval_us(pace, age_us);
}

static void pay(struct jg_pace *pace)
{
    int64_t cpu_us = jg_clock_us(CLOCK_PROCESS_CPUTIME_ID);
    int64_t cost_us = pace->cpu_us > 0 ? cpu_us - pace->cpu_us : 0;
    pace->cpu_us = cpu_us;
    /* Looks and other threads have budgets of their own, so a rise counts only in part. */
    cost_us = jg_min(cost_us, 2 * pace->cost_us + 100);
    pace->cost_us += (cost_us - pace->cost_us) / COST_SMOOTHING;
    pace->budget.spent += pace->is_hurried ? cost_us : 0;
}

/* Slows down as the budget runs out, so that a long climb still has probes near its top. */
static int64_t hurried_us(struct jg_pace *pace, int64_t age_us, int64_t wanted_us, int64_t most_us)
{
    int64_t left_us = jg_budget_left(&pace->budget, age_us);
    if (left_us <= 0)
        return most_us;
    wanted_us = jg_max(wanted_us, JG_SHORTEST_INTERVAL_US * (pace->budget.most / 2 / left_us));
    /* In steps, so that the timer is seldom set. */
    int64_t period_us = JG_SHORTEST_INTERVAL_US;
    while (period_us <= wanted_us / 2 && period_us < most_us)
        period_us *= 2;
    return jg_min(period_us, most_us);
}

int64_t jg_pace_next_us(struct jg_pace *pace, int64_t age_us, struct jg_pace_requests requests)
{
    int64_t interval_us = jg_pace_interval_us(pace, age_us);
    int64_t longest_us = jg_min(jg_max(requests.longest_us, GAP_PER_COST * pace->cost_us),
                                jg_max(requests.needed_us, JG_FIRST_INTERVAL_US));
    int64_t period_us = interval_us / ((interval_us - 1) / longest_us + 1);
    int64_t wanted_us = jg_min(requests.wanted_us, requests.needed_us);
    bool wants_probes = jg_min(requests.longest_us, wanted_us) < interval_us;
    if (wants_probes || pace->is_hurried)
        pay(pace);
    else
        pace->cpu_us = 0;
    int64_t steady_us = period_us;
    if (wanted_us < steady_us)
        period_us = hurried_us(pace, age_us, wanted_us, steady_us);
    pace->is_hurried = period_us < steady_us;

    int64_t until_due_us = jg_max(pace->due_us - age_us, SLACK_US);
    pace->is_probing = period_us + SLACK_US < until_due_us;
    return period_us > until_due_us + SLACK_US ? until_due_us : period_us;
}
