#include "recorder/stacks/steps.h"

#include "base/number.h"

enum {
    /* Places explain a fall if their sizes add up to it within this part. */
    MATCHING_PARTS = 10,
    MOST_SUSPECTS = 8,
    /* A smaller part than this may be freed without saying anything about the rest. */
    TRIFLING_PARTS = 16,
    /* A call keeps its result, if at least this part of what it took is left after it. */
    KEPT_PARTS = 4,
};

int64_t jg_steps_at_place(const struct jg_steps *steps, const struct jg_stack_table *table,
                          jg_stack stack)
{
    int64_t kib = 0;
    for (int i = 0; i < steps->count; i++)
        kib += jg_is_same_place(table, steps->all[i].stack, stack) ? steps->all[i].kib : 0;
    return kib;
}

static void drop_empty(struct jg_steps *steps)
{
    int kept = 0;
    for (int i = 0; i < steps->count; i++) {
        if (steps->all[i].kib > 0)
            steps->all[kept++] = steps->all[i];
    }
    steps->count = kept;
}

/* Its size goes to another step at its place, or else to the oldest that has none. */
static void give_way(struct jg_steps *steps, const struct jg_stack_table *table,
                     struct jg_growth_step *step)
{
    struct jg_growth_step *heir = NULL;
    for (struct jg_growth_step *other = jg_steps_top(steps); other >= steps->all + 1; other--) {
        if (other != step && jg_is_same_place(table, other->stack, step->stack))
            heir = other;
    }
    heir = heir ? heir : steps->all;
    if (!jg_is_same_place(table, heir->stack, step->stack) && heir->stack)
        heir->stack = heir->kib / TRIFLING_PARTS > step->kib ? heir->stack : 0;
    heir->kib += step->kib;
    step->kib = 0;
    drop_empty(steps);
}

struct jg_growth_step *jg_steps_push(struct jg_steps *steps, const struct jg_stack_table *table,
                                     jg_stack stack, int64_t time_us)
{
    if (steps->count == JG_GROWTH_STEPS) {
        struct jg_growth_step *smallest = &steps->all[1];
        for (int i = 2; i < steps->count - 1; i++)
            smallest = steps->all[i].kib < smallest->kib ? &steps->all[i] : smallest;
        give_way(steps, table, smallest);
    }
    struct jg_growth_step *step = &steps->all[steps->count++];
    *step = (struct jg_growth_step){stack, .since_us = time_us};
    for (int i = 0; stack && i < JG_REMEMBERED_FREERS; i++)
        step->is_repeat |= jg_is_same_place(table, steps->freers[i], stack);
    return step;
}

static void remember_freer(struct jg_steps *steps, const struct jg_stack_table *table,
                           jg_stack stack)
{
    int at = 0;
    while (at < JG_REMEMBERED_FREERS - 1 && !jg_is_same_place(table, steps->freers[at], stack))
        at++;
    memmove(steps->freers + 1, steps->freers, (size_t)at * sizeof *steps->freers);
    steps->freers[0] = stack;
}

/* A line that takes memory and frees it again may not be the one that kept what is left. */
void jg_steps_free_latest(struct jg_steps *steps, const struct jg_stack_table *table, int64_t kib,
                          bool has_left)
{
    for (struct jg_growth_step *top; kib > 0 && (top = jg_steps_top(steps)); drop_empty(steps)) {
        int64_t before_kib = top->kib, freed_kib = jg_min(kib, top->kib);
        kib -= freed_kib;
        top->kib -= freed_kib;
        if (!top->stack || freed_kib < before_kib / TRIFLING_PARTS)
            continue;
        bool keeps_result = top->visits <= 1 && !top->is_repeat &&
                            (!has_left || top->kib >= before_kib / KEPT_PARTS);
        if (has_left || !keeps_result)
            remember_freer(steps, table, top->stack);
        top->stack = keeps_result ? top->stack : 0;
    }
}

/* A place's steps, or the last step alone: a line may free only what it took on its last visit. */
struct suspect {
    jg_stack stack;
    const struct jg_growth_step *step;
    int64_t kib;
};

static bool includes(const struct suspect *suspect, const struct jg_stack_table *table,
                     const struct jg_growth_step *step, const struct jg_growth_step *last)
{
    return suspect->step ? step == suspect->step
                         : step != last && jg_is_same_place(table, step->stack, suspect->stack);
}

static int list_suspects(struct suspect *suspects, const struct jg_steps *steps,
                         const struct jg_stack_table *table, const struct jg_growth_step *last,
                         int64_t fall_kib)
{
    int count = 0;
    for (ptrdiff_t at = last - steps->all; at >= 0 && count < MOST_SUSPECTS; at--) {
        const struct jg_growth_step *step = &steps->all[at];
        struct suspect suspect = {step->stack, step == last ? last : NULL, 0};
        bool is_new = step->stack != 0;
        for (int i = 0; i < count; i++)
            is_new &= !includes(&suspects[i], table, step, last);
        for (int i = 0; is_new && i < steps->count; i++)
            suspect.kib += includes(&suspect, table, &steps->all[i], last) ? steps->all[i].kib : 0;
        if (suspect.kib > fall_kib / MATCHING_PARTS)
            suspects[count++] = suspect;
    }
    return count;
}

/* Makes unknown each place that is in some set which explains the fall. False if no set does. */
static bool free_matches(struct jg_steps *steps, const struct jg_stack_table *table,
                         const struct jg_growth_step *last, int64_t kib)
{
    struct suspect suspects[MOST_SUSPECTS];
    int count = list_suspects(suspects, steps, table, last, kib);
    int64_t unknown_kib = jg_steps_at_place(steps, table, 0), slack_kib = kib / MATCHING_PARTS;
    unsigned in_any = 0, in_all = ~0U;
    for (unsigned set = 0; set < 1U << count; set++) {
        int64_t sum_kib = 0;
        for (int i = 0; i < count; i++)
            sum_kib += set >> i & 1 ? suspects[i].kib : 0;
        if (sum_kib <= kib + slack_kib && sum_kib + unknown_kib >= kib - slack_kib) {
            in_any |= set;
            in_all &= set;
        }
    }
    for (int i = 0; i < count; i++) {
        if ((in_any & in_all) >> i & 1 || (in_any >> i & 1 && suspects[i].step))
            remember_freer(steps, table, suspects[i].stack);
        for (int at = 0; in_any >> i & 1 && at < steps->count; at++)
            steps->all[at].stack *= !includes(&suspects[i], table, &steps->all[at], last);
    }
    return in_all != ~0U;
}

/* Any place may have lost all of it. What they lose beyond the fall becomes unknown. */
static void doubt_all(struct jg_steps *steps, const struct jg_stack_table *table, int64_t kib)
{
    const struct jg_steps before = *steps;
    int64_t doubted_kib = 0;
    for (int i = 0; i < steps->count; i++) {
        struct jg_growth_step *step = &steps->all[i];
        double share =
            jg_smaller((double)kib / (double)jg_steps_at_place(&before, table, step->stack), 1);
        int64_t lost_kib = step->stack ? (int64_t)(share * (double)step->kib) : 0;
        step->kib -= lost_kib;
        doubted_kib += lost_kib;
    }
    drop_empty(steps);
    struct jg_growth_step *unknown = jg_steps_push(steps, table, 0, 0);
    unknown->kib = doubted_kib;
}

void jg_steps_free(struct jg_steps *steps, const struct jg_stack_table *table, int64_t kib,
                   bool is_prompt)
{
    /* What a loop took in this turn, or what grew unseen just now, is the likeliest to go. */
    int64_t all_kib = 0, recent_kib = 0;
    const struct jg_growth_step *last = NULL;
    bool is_recent = true;
    for (int i = steps->count; i-- > 0;) {
        const struct jg_growth_step *step = &steps->all[i];
        is_recent &= !step->stack || step->is_repeat;
        recent_kib += is_recent ? step->kib : 0;
        all_kib += step->kib;
        last = last || !step->stack ? last : step;
    }
    if (last && kib >= all_kib / TRIFLING_PARTS && recent_kib < kib - kib / MATCHING_PARTS) {
        bool is_of_call = is_prompt && kib <= last->kib + recent_kib;
        if (!free_matches(steps, table, last, kib)) {
            if (is_of_call) {
                jg_steps_free_latest(steps, table, kib, true);
                return;
            }
            doubt_all(steps, table, kib);
        }
        for (int i = steps->count; i-- > 0;) {
            int64_t freed_kib = steps->all[i].stack ? 0 : jg_min(kib, steps->all[i].kib);
            steps->all[i].kib -= freed_kib;
            kib -= freed_kib;
        }
        drop_empty(steps);
    }
    jg_steps_free_latest(steps, table, kib, true);
}
