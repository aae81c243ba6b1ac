#include "analysis/job/concurrent_peak.h"

#include <stdlib.h>

#include "base/clock.h"

/* A rank's memory from `time` on. The rank's highest sample counts for one instant alone. */
struct step {
    double time;
    bool is_instant;
    size_t index; /* of the rank */
    struct jg_level level;
};

struct rank_memory {
    double bytes, unshared_bytes;
    /* Without shared memory beyond that of the rank's peak. Only the peak's objects are recorded,
     * so the rest may be counted by other ranks too. */
    double known_bytes;
};

static int in_order(const void *a, const void *b)
{
    const struct step *left = a, *right = b;
    int order = jg_compare_doubles(&left->time, &right->time);
    return order ? order : right->is_instant - left->is_instant;
}

static void add_step(struct jg_buffer *steps, struct step step)
{
    jg_buffer_add(steps, &step, sizeof step);
}

static void add_steps(struct jg_buffer *steps, const struct jg_rank *rank, size_t index)
{
    const struct jg_floors *floors = &rank->floors;
    double start = rank->started_at, from = start, top = start + jg_seconds(floors->top_us);
    struct jg_level after_top = {0};
    JG_EACH_ITEM (floor, &floors->list, const struct jg_floor) {
        double until = start + jg_seconds(floor->until_us);
        if (until > from)
            add_step(steps, (struct step){from, false, index, floor->level});
        if (from <= top && top < until)
            after_top = floor->level;
        from = until;
    }
    add_step(steps, (struct step){.time = from, .index = index});
    add_step(steps, (struct step){top, true, index, floors->top});
    add_step(steps, (struct step){top, false, index, after_top});
}

static struct rank_memory memory_of(const struct jg_rank *rank, struct jg_level level)
{
    const double *parts = rank->totals.peak_parts.bytes;
    /* Release 1.0 named no objects, and its ranks are taken to have none in common. */
    if (isnan(parts[JG_PART_PRIVATE]))
        return (struct rank_memory){level.bytes, level.bytes, level.bytes};
    double named = parts[JG_PART_SHARED] + parts[JG_PART_TMPFS] + parts[JG_PART_HUGE];
    double unshared = isnan(rank->mean_shared_bytes) ? level.bytes - named
                                                     : level.unshared_bytes - parts[JG_PART_HUGE];
    unshared = jg_larger(unshared, 0);
    return (struct rank_memory){level.bytes, unshared, jg_smaller(level.bytes, unshared + named)};
}

double jg_concurrent_peak(struct jg_rank *const *ranks, size_t count, double most_duplicate_bytes)
{
    JG_AUTO_BUFFER list = {0};
    double most = NAN;
    for (size_t i = 0; i < count; i++) {
        most = jg_larger(most, ranks[i]->totals.tree.sampled_peak_bytes);
        if (!isnan(ranks[i]->started_at))
            add_steps(&list, ranks[i], i);
    }
    struct step *steps = JG_ITEMS(&list, struct step);
    size_t total = JG_ITEM_COUNT(&list, struct step);
    struct rank_memory *each = total > 0 && !list.failed ? calloc(count, sizeof *each) : NULL;
    if (!each || isnan(most)) {
        free(each);
        return most;
    }
    qsort(steps, total, sizeof *steps, in_order);
    double known = 0, unshared = 0, one_shared = 0;
    for (size_t i = 0; i < total; i++) {
        struct rank_memory *was = &each[steps[i].index];
        struct rank_memory now = memory_of(ranks[steps[i].index], steps[i].level);
        known += now.known_bytes - was->known_bytes;
        unshared += now.unshared_bytes - was->unshared_bytes;
        one_shared = jg_larger(one_shared, now.bytes - now.unshared_bytes);
        *was = now;
        if (i + 1 < total && in_order(&steps[i], &steps[i + 1]) == 0)
            continue;
        /* Whatever they have in common, the shared memory of one rank is there at least once. */
        most = jg_larger(most, jg_larger(known - most_duplicate_bytes, unshared + one_shared));
        one_shared = 0;
    }
    free(each);
    return most;
}
