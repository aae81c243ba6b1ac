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
    /* A fall frees a whole step if their sizes are equal within this part. */
    MATCHING_PARTS = 20,
    /* A smaller part of a step than this may be freed without saying anything about the rest. */
    TRIFLING_PARTS = 16,
    /* A call keeps its result, if at least this part of what it took is left after it. */
    KEPT_PARTS = 4,
    /* Sightings come at random, so the latest may be several strides ago. */
    STRIDES_IN_TAIL = 6,
    /* Or they stop, as when the machine gets busy, while the climb goes on in so many steps. */
    GAINS_IN_LONG_TAIL = 3,
};

static bool is_at(const struct jg_stack_table *table, jg_stack stack, jg_stack other)
{
    return jg_stack_place(table, stack) == jg_stack_place(table, other);
}

static struct jg_growth_step *top_of(struct jg_growth *growth)
{
    return growth->count > 0 ? &growth->steps[growth->count - 1] : NULL;
}

static void remove_step(struct jg_growth *growth, int index)
{
    memmove(growth->steps + index, growth->steps + index + 1,
            (size_t)(--growth->count - index) * sizeof *growth->steps);
}

int64_t jg_growth_at_place(const struct jg_growth *growth, const struct jg_stack_table *table,
                           jg_stack stack)
{
    int64_t kib = 0;
    for (int i = 0; i < growth->count; i++)
        kib += is_at(table, growth->steps[i].stack, stack) ? growth->steps[i].kib : 0;
    return kib;
}

/* The smallest step goes to another at its place, or else joins the oldest that has none. */
static void make_room(struct jg_growth *growth, const struct jg_stack_table *table)
{
    int smallest = 1;
    for (int i = 2; i < growth->count - 1; i++)
        smallest = growth->steps[i].kib < growth->steps[smallest].kib ? i : smallest;
    struct jg_growth_step *heir = NULL, step = growth->steps[smallest];
    remove_step(growth, smallest);
    for (int i = growth->count - 1; i >= 0; i--) {
        struct jg_growth_step *other = &growth->steps[i];
        if (is_at(table, other->stack, step.stack) || (!other->stack && !(heir && heir->stack)))
            heir = other;
    }
    if (heir) {
        heir->kib += step.kib;
        heir->visits += step.visits;
    }
}

static void add_step(struct jg_growth *growth, const struct jg_stack_table *table, jg_stack stack,
                     int64_t kib, int64_t time_us)
{
    if (kib <= 0)
        return;
    struct jg_growth_step *top = top_of(growth);
    bool is_known = stack && jg_growth_at_place(growth, table, stack) > 0;
    if (is_known && growth->has_left)
        growth->loop_us = time_us;
    /* A place that grows again, with nothing freed since, has done so in between too. */
    int64_t unseen_kib = top && !top->stack && is_known && !growth->has_fallen ? top->kib : 0;
    growth->count -= unseen_kib > 0;
    top = top_of(growth);
    if (!top || !is_at(table, top->stack, stack)) {
        if (growth->count == JG_GROWTH_STEPS)
            make_room(growth, table);
        top = &growth->steps[growth->count++];
        *top = (struct jg_growth_step){.visits = stack && !growth->has_left, .since_us = time_us};
    }
    top->stack = kib >= top->kib / TRIFLING_PARTS || !top->stack ? stack : top->stack;
    top->kib += kib + unseen_kib;
    top->at_us = time_us;
    top->visits += !stack;
    if (!stack)
        return;
    growth->stride_kib = is_known ? jg_max(growth->stride_kib, unseen_kib) : 0;
    growth->stride_us =
        is_known ? jg_max(growth->stride_us, unseen_kib ? time_us - growth->sighted_us : 0) : 0;
    growth->sighted_us = time_us;
    top->visits += growth->has_left;
    growth->has_left = growth->has_fallen = false;
}

static bool free_matching_step(struct jg_growth *growth, int64_t *kib)
{
    for (int i = growth->count - 1; i >= 0; i--) {
        if (growth->steps[i].stack &&
            jg_distance(growth->steps[i].kib, *kib) <= *kib / MATCHING_PARTS) {
            *kib -= jg_min(growth->steps[i].kib, *kib);
            remove_step(growth, i);
            return true;
        }
    }
    return false;
}

/* A line that takes memory and frees it again may not be the one that kept what is left. */
static void forget_place(struct jg_growth *growth, const struct jg_stack_table *table,
                         jg_stack stack)
{
    for (int i = 0; i < growth->count; i++) {
        if (is_at(table, growth->steps[i].stack, stack))
            growth->steps[i].stack = 0;
    }
}

/* Unless its size says which step was freed, the latest are. */
static void take_fall(struct jg_growth *growth, const struct jg_stack_table *table, int64_t kib)
{
    const struct jg_growth_step *latest = top_of(growth);
    growth->has_fallen |= latest && kib >= latest->kib / TRIFLING_PARTS;
    if (latest && latest->kib > kib && latest->kib - kib <= kib / MATCHING_PARTS)
        latest = NULL; /* the little that is left of it must stay counted */
    if (latest)
        free_matching_step(growth, &kib);
    for (struct jg_growth_step *top; kib > 0 && (top = top_of(growth));) {
        struct jg_growth_step before = *top;
        int64_t freed_kib = jg_min(kib, top->kib);
        bool is_only_visit =
            top->visits <= 1 && jg_growth_at_place(growth, table, top->stack) == top->kib;
        kib -= freed_kib;
        top->kib -= freed_kib;
        bool keeps_result =
            is_only_visit && (!growth->has_left || top->kib >= before.kib / KEPT_PARTS);
        if (before.stack && freed_kib >= before.kib / TRIFLING_PARTS && !keeps_result)
            forget_place(growth, table, before.stack);
        growth->count -= top->kib == 0;
    }
}

/* For when faults cannot be watched, as the thread gets no core or its pages are huge. */
static bool is_dense(const struct jg_growth *growth, const struct jg_stack_table *table,
                     const struct jg_growth_reading *now)
{
    const struct jg_growth_reading *last = &growth->last;
    int64_t busy_us =
        jg_min(now->time_us - last->time_us, now->cpu_us - last->cpu_us + CLOCK_LAG_US);
    return now->is_running && last->is_running && is_at(table, now->stack, last->stack) &&
           (now->kib - last->kib) * JG_MILLISECOND >= DENSE_KIB_PER_MS * busy_us &&
           (growth->loop_us == 0 || now->time_us - growth->loop_us > LOOP_MEMORY_US);
}

static void take_rise(struct jg_growth *growth, const struct jg_stack_table *table,
                      const struct jg_growth_reading *now)
{
    const struct jg_growth_reading *last = &growth->last;
    int64_t kib = now->kib - last->kib;
    jg_stack before = last->is_faulting ? last->stack : 0;
    jg_stack after = now->is_faulting || is_dense(growth, table, now) ? now->stack : 0;
    double share =
        jg_smaller(VOUCHED_CPU_US / jg_larger(jg_real(now->cpu_us - last->cpu_us), 1), 1);
    int64_t vouched_kib = (int64_t)(share * (double)kib);
    int64_t before_kib = !before  ? 0
                         : !after ? vouched_kib
                                  : jg_min(vouched_kib / 2, growth->last_gain_kib);
    int64_t after_kib = after ? jg_min(vouched_kib, kib - before_kib) : 0;
    add_step(growth, table, before, before_kib, last->time_us);
    add_step(growth, table, 0, kib - before_kib - after_kib, now->time_us);
    growth->has_left |= !is_at(table, now->stack, last->stack);
    add_step(growth, table, after, after_kib, now->time_us);
}

void jg_growth_take(struct jg_growth *growth, const struct jg_stack_table *table,
                    const struct jg_growth_reading *reading)
{
    int64_t gain_kib = reading->kib - growth->last.kib;
    if (gain_kib > 0) {
        take_rise(growth, table, reading);
    } else {
        growth->has_left |= !is_at(table, reading->stack, growth->last.stack);
        take_fall(growth, table, -gain_kib);
    }
    growth->last = *reading;
    growth->last_gain_kib = jg_max(gain_kib, 0);
}

int jg_growth_count_placed(const struct jg_growth *growth)
{
    if (growth->count < 2 || growth->has_fallen)
        return growth->count;
    const struct jg_growth_step *top = &growth->steps[growth->count - 1], *below = top - 1;
    if (top->stack || !below->stack || growth->loop_us == 0)
        return growth->count;
    int64_t patience_us = STRIDES_IN_TAIL * growth->stride_us;
    bool is_short = top->kib <= STRIDES_IN_TAIL * growth->stride_kib &&
                    top->at_us - below->at_us <= patience_us;
    bool goes_on = top->visits >= GAINS_IN_LONG_TAIL && top->kib <= below->kib / 2 &&
                   top->since_us - below->at_us <= jg_max(patience_us, LOOP_MEMORY_US);
    return growth->count - (is_short || goes_on);
}
