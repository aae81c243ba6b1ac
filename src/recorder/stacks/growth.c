#include "recorder/stacks/growth.h"

#include "base/clock.h"

/* A sighting vouches for this much of the CPU time beside it. */
#define VOUCHED_CPU_US (100 * JG_MILLISECOND)
/* The CPU clock of a process on another core lags by up to a scheduler tick. */
#define CLOCK_LAG_US (4 * JG_MILLISECOND)
#define LOOP_MEMORY_US JG_SECOND

enum {
    /* At this rate, in KiB for each millisecond, page faults take much of a thread's time. */
    DENSE_KIB_PER_MS = 300,
    /* A change by a smaller part than this says nothing. */
    TRIFLING_PARTS = 16,
    /* A fall is over once this part of it has come back. */
    REBOUND_PARTS = 50,
    /* A line that has ended may have grown so many times faster than when it was last seen. */
    FASTEST_FINISH = 3,
    /* Sightings come at random, so the latest may be several strides ago. */
    STRIDES_IN_TAIL = 6,
    /* Or they stop, as when the machine gets busy, while the climb goes on in so many steps. */
    GAINS_IN_LONG_TAIL = 3,
};

static bool has_fallen(const struct jg_growth *growth, const struct jg_growth_step *step)
{
    return growth->deepest_fall_kib > step->kib / TRIFLING_PARTS;
}

static void add_step(struct jg_growth *growth, const struct jg_stack_table *table, jg_stack stack,
                     int64_t kib, int64_t time_us)
{
    if (kib <= 0)
        return;
    struct jg_steps *steps = &growth->steps;
    struct jg_growth_step *top = jg_steps_top(steps);
    bool is_known = stack && jg_steps_at_place(steps, table, stack) > 0;
    if (is_known && growth->has_left)
        growth->loop_us = time_us;
    /* A place that grows again, with next to nothing freed since, has done so in between too. */
    int64_t unseen_kib = top && !top->stack && is_known && !has_fallen(growth, top) ? top->kib : 0;
    steps->count -= unseen_kib > 0;
    top = jg_steps_top(steps);
    if (!top || !jg_is_same_place(table, top->stack, stack) ||
        (stack && growth->has_left && has_fallen(growth, top))) {
        top = jg_steps_push(steps, table, stack, time_us);
        top->visits = stack && !growth->has_left;
    }
    top->stack = kib >= top->kib / TRIFLING_PARTS ? stack : top->stack;
    top->kib += kib + unseen_kib;
    top->at_us = time_us;
    top->visits += !stack || growth->has_left;
    if (!stack)
        return;
    growth->stride_kib = is_known ? jg_max(growth->stride_kib, unseen_kib) : 0;
    growth->stride_us =
        is_known ? jg_max(growth->stride_us, unseen_kib ? time_us - growth->sighted_us : 0) : 0;
    growth->sighted_us = time_us;
    growth->has_left = false;
    growth->deepest_fall_kib = 0;
}

static void take_fall(struct jg_growth *growth, const struct jg_stack_table *table,
                      const struct jg_growth_reading *now)
{
    int64_t kib = growth->last.kib - now->kib;
    const struct jg_growth_step *top = jg_steps_top(&growth->steps);
    if (growth->falling_kib <= kib / TRIFLING_PARTS)
        growth->is_fall_prompt = !growth->has_left;
    growth->has_left |= !jg_is_same_place(table, now->stack, growth->last.stack);
    growth->deepest_fall_kib = jg_max(growth->deepest_fall_kib, growth->falling_kib + kib);
    /* A call that goes on has freed what it worked with. */
    if (top && top->stack && !growth->has_left && kib <= top->kib)
        jg_steps_free_latest(&growth->steps, table, kib, false);
    else
        growth->falling_kib += kib;
}

/* For when faults cannot be watched, as the thread gets no core or its pages are huge. */
static bool is_dense(const struct jg_growth *growth, const struct jg_stack_table *table,
                     const struct jg_growth_reading *now)
{
    const struct jg_growth_reading *last = &growth->last;
    int64_t busy_us =
        jg_min(now->time_us - last->time_us, now->cpu_us - last->cpu_us + CLOCK_LAG_US);
    return now->is_running && last->is_running &&
           jg_is_same_place(table, now->stack, last->stack) &&
           (now->kib - last->kib) * JG_MILLISECOND >= DENSE_KIB_PER_MS * busy_us &&
           (growth->loop_us == 0 || now->time_us - growth->loop_us > LOOP_MEMORY_US);
}

/* How much of a gap's gain the line before it can have added, at the pace that it had. */
static int64_t finish_kib(struct jg_growth *growth, int64_t gap_us)
{
    const struct jg_growth_step *top = jg_steps_top(&growth->steps);
    /* One that began in the last gap has no pace yet. */
    if (!top || top->since_us == top->at_us)
        return TRIFLING_PARTS * growth->last_gain_kib;
    return (int64_t)(FASTEST_FINISH * (double)growth->last_gain_kib * (double)gap_us /
                     (double)jg_max(growth->last_gap_us, 1));
}

static void take_rise(struct jg_growth *growth, const struct jg_stack_table *table,
                      const struct jg_growth_reading *now)
{
    const struct jg_growth_reading *last = &growth->last;
    int64_t kib = now->kib - last->kib;
    if (!now->is_faulting && growth->rebound_kib + kib <= growth->falling_kib / REBOUND_PARTS) {
        growth->falling_kib -= kib;
        growth->rebound_kib += kib;
        return;
    }
    jg_steps_free(&growth->steps, table, growth->falling_kib, growth->is_fall_prompt);
    growth->falling_kib = growth->rebound_kib = 0;

    bool has_moved = !jg_is_same_place(table, now->stack, last->stack);
    double share =
        jg_smaller(VOUCHED_CPU_US / jg_larger(jg_real(now->cpu_us - last->cpu_us), 1), 1);
    int64_t vouched_kib = (int64_t)(share * (double)kib), before_kib = 0;
    if (last->is_faulting && has_moved)
        before_kib = jg_min(now->is_faulting ? vouched_kib / 2 : vouched_kib,
                            finish_kib(growth, now->time_us - last->time_us));
    else if (last->is_faulting && !now->is_faulting)
        before_kib = vouched_kib;
    /* If it was climbing as fast at another line, most of this gap may have been that line's. */
    bool was_climbing = has_moved && last->is_running && growth->recent_gain_kib >= kib / 4;
    int64_t after_kib = !now->is_faulting ? 0
                        : was_climbing    ? jg_min(kib - before_kib, 1 + kib / TRIFLING_PARTS)
                                          : jg_min(vouched_kib, kib - before_kib);
    add_step(growth, table, last->stack, before_kib, last->time_us);
    add_step(growth, table, 0, kib - before_kib - after_kib, now->time_us);
    growth->has_left |= has_moved;
    add_step(growth, table, now->stack, after_kib, now->time_us);
}

void jg_growth_take(struct jg_growth *growth, const struct jg_stack_table *table,
                    const struct jg_growth_reading *reading)
{
    struct jg_growth_reading now = *reading;
    now.is_faulting |= is_dense(growth, table, reading);
    if (now.has_rival) {
        now.is_faulting = growth->last.is_faulting = false;
        growth->deepest_fall_kib = INT64_MAX; /* so that no later sighting claims this gap */
    }
    if (now.kib > growth->last.kib)
        take_rise(growth, table, &now);
    else
        take_fall(growth, table, &now);
    growth->last_gain_kib = jg_max(now.kib - growth->last.kib, 0);
    bool has_moved = !jg_is_same_place(table, now.stack, growth->last.stack);
    growth->recent_gain_kib =
        jg_max(growth->last_gain_kib, has_moved ? 0 : growth->recent_gain_kib / 2);
    growth->last_gap_us = now.time_us - growth->last.time_us;
    growth->last = now;
}

struct jg_steps jg_growth_steps(const struct jg_growth *growth, const struct jg_stack_table *table)
{
    struct jg_steps steps = growth->steps;
    jg_steps_free(&steps, table, growth->falling_kib, growth->is_fall_prompt);
    if (steps.count < 2 || has_fallen(growth, jg_steps_top(&steps)) || growth->loop_us == 0)
        return steps;
    const struct jg_growth_step *top = jg_steps_top(&steps), *below = top - 1;
    int64_t patience_us = STRIDES_IN_TAIL * growth->stride_us;
    bool is_short = top->kib <= STRIDES_IN_TAIL * growth->stride_kib &&
                    top->at_us - below->at_us <= patience_us;
    bool goes_on = top->visits >= GAINS_IN_LONG_TAIL && top->kib <= below->kib / 2 &&
                   top->since_us - below->at_us <= jg_max(patience_us, LOOP_MEMORY_US);
    steps.count -= !top->stack && below->stack && (is_short || goes_on);
    return steps;
}
