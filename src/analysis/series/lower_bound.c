#include "analysis/series/lower_bound.h"

#include "base/number.h"

enum {
    MOST_STEPS = 128
};

#define MOST_BYTES 0x1p62
#define FIRST_TOLERANCE_SHARE 0.001 /* of the peak */
#define TOLERANCE_GROWTH 1.5        /* each time that the list is full */

/* An unknown level counts as 0, which is a safe lower bound. */
static struct jg_held_memory bounded(struct jg_held_memory level)
{
    double bytes = jg_smaller(jg_larger(level.bytes, 0), MOST_BYTES);
    return (struct jg_held_memory){bytes, jg_smaller(jg_larger(level.unshared_bytes, 0), bytes)};
}

static struct jg_held_memory lower(struct jg_held_memory a, struct jg_held_memory b)
{
    return (struct jg_held_memory){jg_smaller(a.bytes, b.bytes),
                                   jg_smaller(a.unshared_bytes, b.unshared_bytes)};
}

static bool join(struct jg_bound_step *step, const struct jg_bound_step *next, double tolerance)
{
    struct jg_bound_step both = {next->until_us, lower(step->level, next->level),
                                 jg_larger(step->highest_bytes, next->highest_bytes)};
    double unshared = jg_larger(step->level.unshared_bytes, next->level.unshared_bytes);
    if (both.highest_bytes - both.level.bytes > tolerance ||
        unshared - both.level.unshared_bytes > tolerance)
        return false;
    *step = both;
    return true;
}

static void coarsen(struct jg_lower_bound *bound)
{
    struct jg_bound_step *list = JG_ITEMS(&bound->list, struct jg_bound_step);
    size_t count = JG_ITEM_COUNT(&bound->list, struct jg_bound_step), last = 0;
    bound->tolerance_bytes = jg_larger(TOLERANCE_GROWTH * bound->tolerance_bytes,
                                       bound->top.bytes * FIRST_TOLERANCE_SHARE + 1);
    for (size_t i = 1; i < count; i++) {
        if (!join(&list[last], &list[i], bound->tolerance_bytes))
            list[++last] = list[i];
    }
    bound->list.size = (last + 1) * sizeof *list;
}

void jg_lower_bound_add(struct jg_lower_bound *bound, int64_t time_us, struct jg_held_memory level,
                        struct jg_held_memory lowest)
{
    struct jg_bound_step step = {time_us, lower(bound->latest, bounded(lowest)), 0};
    step.highest_bytes = step.level.bytes;
    bound->latest = bounded(level);
    if (bound->latest.bytes > bound->top.bytes) {
        bound->top = bound->latest;
        bound->top_us = time_us;
    }
    size_t count = JG_ITEM_COUNT(&bound->list, struct jg_bound_step);
    if (count > 0 && join(&JG_ITEMS(&bound->list, struct jg_bound_step)[count - 1], &step,
                          bound->tolerance_bytes))
        return;
    jg_buffer_add(&bound->list, &step, sizeof step);
    while (JG_ITEM_COUNT(&bound->list, struct jg_bound_step) > MOST_STEPS)
        coarsen(bound);
}
