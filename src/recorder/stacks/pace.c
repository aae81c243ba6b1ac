#include "recorder/stacks/pace.h"

#include "base/clock.h"

#define SHORTEST_PERIOD_US (10 * JG_MILLISECOND)
/* Growth is seen from its start in a climb that lasts this long, such as one of 50 MiB. */
#define LOOK_PERIOD_US (30 * JG_MILLISECOND)
/* A long job has enough samples at this pace. */
#define RELAXED_PERIOD_US (100 * JG_MILLISECOND)
/* About the time that it takes to fill 1 MiB. */
#define VIGIL_PERIOD_US 300
#define SLEEPING_PERIOD_US JG_SECOND
#define DEEP_SLEEP_US (60 * JG_SECOND)
#define BRINK_PERIOD_US JG_SECOND
/* The added share of a young job has halved at this age. */
#define YOUTH_US (10 * JG_SECOND)
/* Hurrying costs no budget for so long after a new record, since those come in ever larger steps.
 */
#define RECORD_GRACE_US (200 * JG_MILLISECOND)

/* Shares of a core. A brief job needs some 500 samples for shares of its time to be within a few
 * points, and gets them from one process as fast as from several. */
#define READING_SHARE 0.001
#define SHARE_PER_THREAD 0.00002
#define MOST_READING_SHARE 0.0014
#define YOUTH_SHARE 0.011
#define LOOKING_SHARE 0.001

enum {
    ROUNDS_PER_AGE = 1500,
    ROUNDS_PER_SLEEP = 256,
    COST_SMOOTHING = 8,
    THREADS_IN_CROWD = 16,
    NOTABLE_PARTS = 100,
    NOTABLE_KIB = 2 << 10,
};

void jg_stack_pace_init(struct jg_stack_pace *pace)
{
    *pace = (struct jg_stack_pace){
        .began_us = JG_UNKNOWN,
        .full_period_us = SHORTEST_PERIOD_US,
        .hurry_budget = {.most = 30 * JG_MILLISECOND, .us_per_unit = 2000},
        .vigil_budget = {.most = 250 * JG_MILLISECOND, .us_per_unit = 1000},
        .examining_budget = {.most = 400 * JG_MILLISECOND, .us_per_unit = 1000},
        .random = UINT64_C(0x9e3779b97f4a7c15)};
}

void jg_stack_pace_start_anew(struct jg_stack_pace *pace)
{
    pace->record_kib = 0;
    pace->hurry_budget.spent = pace->vigil_budget.spent = pace->examining_budget.spent = 0;
}

enum jg_round_kind jg_stack_pace_kind(const struct jg_stack_pace *pace, int64_t now_us)
{
    return now_us >= pace->full_due_us   ? JG_ROUND_FULL
           : now_us >= pace->look_due_us ? JG_ROUND_LOOK
                                         : JG_ROUND_HURRIED;
}

int64_t jg_notable_growth_kib(int64_t level_kib)
{
    return jg_max(level_kib / NOTABLE_PARTS, NOTABLE_KIB);
}

static bool is_setting_records(const struct jg_stack_pace *pace, int64_t now_us)
{
    return now_us - pace->record_us < RECORD_GRACE_US;
}

bool jg_stack_pace_may_hurry(struct jg_stack_pace *pace, int64_t now_us, int64_t level_kib)
{
    if (level_kib >= pace->record_kib + jg_notable_growth_kib(pace->record_kib)) {
        pace->record_kib = level_kib;
        pace->record_us = now_us;
    }
    return is_setting_records(pace, now_us) || jg_budget_left(&pace->hurry_budget, now_us) > 0;
}

bool jg_stack_pace_may_examine(struct jg_stack_pace *pace, int64_t now_us, bool is_likely)
{
    /* A build's thousands of compilers must leave most of it to interpreters. */
    int64_t reserved_us = is_likely ? 0 : pace->examining_budget.most / 16 * 15;
    return jg_budget_left(&pace->examining_budget, now_us) > reserved_us;
}

static int64_t sleeping_period_us(const struct jg_stack_pace *pace, int64_t now_us)
{
    int64_t asleep_us = now_us - pace->busy_us;
    return asleep_us < DEEP_SLEEP_US ? asleep_us / ROUNDS_PER_SLEEP : SLEEPING_PERIOD_US;
}

/* So that the next stacks count for all the time since the last. */
static void set_full_period(struct jg_stack_pace *pace, int64_t period_us)
{
    pace->full_period_us = jg_max(period_us, pace->is_at_brink ? BRINK_PERIOD_US : 0);
}

bool jg_stack_pace_take_wake(struct jg_stack_pace *pace, int64_t now_us)
{
    if (sleeping_period_us(pace, now_us) <= LOOK_PERIOD_US)
        return false;
    pace->busy_us = pace->full_due_us = now_us;
    /* Its new stacks are no older than the sampler's last reading, however long we have slept. */
    set_full_period(pace, jg_min(pace->full_period_us, RELAXED_PERIOD_US));
    return true;
}

void jg_stack_pace_set_brink(struct jg_stack_pace *pace, bool is_at_brink)
{
    pace->is_at_brink = is_at_brink;
    set_full_period(pace, pace->full_period_us);
}

int64_t jg_stack_pace_earliest_us(const struct jg_stack_pace *pace)
{
    return pace->is_at_brink ? pace->round_us + BRINK_PERIOD_US : 0;
}

/* From a half to one and a half times the period, so that no loop of the job keeps in step. */
static int64_t jitter(struct jg_stack_pace *pace, int64_t period_us)
{
    pace->random = pace->random * UINT64_C(6364136223846793005) + 1;
    return period_us / 2 + (int64_t)(pace->random >> 16) % (period_us + 1);
}

/* When a crowd has come, a mean would let many dear rounds pass before it caught up. */
static void take_cost(int64_t *mean_us, const struct jg_round *round)
{
    bool jumps =
        *mean_us == 0 || (round->all_threads >= THREADS_IN_CROWD && round->cost_us > 2 * *mean_us);
    *mean_us += (round->cost_us - *mean_us) / (jumps ? 1 : COST_SMOOTHING);
}

static int64_t full_period_us(const struct jg_stack_pace *pace, const struct jg_round *round)
{
    int64_t age_us = round->time_us - jg_or(pace->began_us, round->time_us);
    double youth = (double)YOUTH_US / (double)(YOUTH_US + age_us);
    int64_t crowd =
        jg_max((int64_t)round->runners * round->runners, 1) + round->all_threads / THREADS_IN_CROWD;
    double share =
        jg_smaller(READING_SHARE + SHARE_PER_THREAD * round->all_threads, MOST_READING_SHARE) +
        YOUTH_SHARE * youth * youth / (double)crowd;
    return jg_max(jg_clamp(age_us / ROUNDS_PER_AGE, SHORTEST_PERIOD_US, RELAXED_PERIOD_US),
                  jg_max((int64_t)((double)pace->full_cost_us / share),
                         sleeping_period_us(pace, round->time_us)));
}

int64_t jg_stack_pace_take_round(struct jg_stack_pace *pace, const struct jg_round *round,
                                 int64_t level_kib)
{
    int64_t now_us = pace->round_us = round->time_us;
    if (round->threads > 0 && !jg_known(pace->began_us))
        pace->began_us = now_us;
    if (round->is_busy || !jg_known(pace->began_us))
        pace->busy_us = now_us;
    pace->examining_budget.spent += round->examining_us;
    if (round->kind == JG_ROUND_FULL) {
        take_cost(&pace->full_cost_us, round);
        int64_t period_us = full_period_us(pace, round);
        pace->full_due_us = now_us + jitter(pace, period_us);
        set_full_period(pace, period_us);
    } else if (round->kind == JG_ROUND_LOOK && round->threads == 0) {
        take_cost(&pace->look_cost_us, round);
    } else if (pace->is_in_vigil) {
        pace->vigil_budget.spent += round->cost_us;
    } else if (!is_setting_records(pace, now_us)) {
        pace->hurry_budget.spent += round->cost_us;
    }
    if (round->kind != JG_ROUND_HURRIED) {
        int64_t period_us =
            jg_max(jg_max(LOOK_PERIOD_US, (int64_t)((double)pace->look_cost_us / LOOKING_SHARE)),
                   sleeping_period_us(pace, now_us));
        /* A look just before a full round would be wasted. */
        bool is_too_near = now_us + period_us + period_us / 2 > pace->full_due_us;
        pace->look_due_us = is_too_near ? pace->full_due_us : now_us + period_us;
    }
    int64_t due_us = jg_min(pace->full_due_us, pace->look_due_us);
    pace->is_in_vigil = round->wants_vigil && jg_budget_left(&pace->vigil_budget, now_us) > 0;
    if (pace->is_in_vigil)
        return jg_min(due_us, now_us + VIGIL_PERIOD_US);
    if (round->hurry_us < due_us - now_us && jg_stack_pace_may_hurry(pace, now_us, level_kib))
        return now_us + jitter(pace, round->hurry_us);
    return due_us;
}
