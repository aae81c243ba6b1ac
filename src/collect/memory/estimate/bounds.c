#include "collect/memory/estimate/bounds.h"

enum {
    ENOUGH_EVIDENCE_KIB = 1 << 20,
    FASTEST_FALLOCATE_KIB_PER_US = 10,
    /* Writes go on if one gap has at least this part of the other's. */
    STEADY_PARTS = 100,
};

int64_t jg_credible_kib(const struct jg_doubt *doubt, int64_t kib)
{
    if (doubt->all_suggested < ENOUGH_EVIDENCE_KIB ||
        2 * doubt->all_revealed >= doubt->all_suggested)
        return kib;
    return (int64_t)((double)kib * 2 * (double)doubt->all_revealed / (double)doubt->all_suggested);
}

/* The most that went into objects which were gone again by the reading. */
static int64_t in_brief_objects(const struct jg_estimate *estimate,
                                const struct jg_objects_reading *objects)
{
    const struct jg_gap *gap = &estimate->gap;
    int64_t written = objects->lost > 0 ? gap->written : 0;
    if (objects->lost > 0 && estimate->shared.was_growing && objects->grown < JG_KIB)
        written += jg_max(gap->system_us - jg_page_table_us(objects->lost), 0) *
                   FASTEST_FALLOCATE_KIB_PER_US;
    int64_t faulted = estimate->shared.is_in_use ? gap->in_brief_mappings : 0;
    return jg_credible_kib(&estimate->objects, jg_max(written + faulted - objects->grown, 0));
}

/* Copies add up between two looks, so what the second reveals bounds them all the while. Only as
 * many as the forks have let go of can be gone again. */
static int64_t with_copies(struct jg_estimate *estimate, int64_t top, int64_t beyond, bool is_last)
{
    const struct jg_gap *gap = &estimate->gap;
    struct jg_doubt *forks = &estimate->forks;
    forks->top_without = jg_max(forks->top_without, top);
    forks->top_with = jg_max(forks->top_with, top + gap->fork_doubt + beyond);
    int64_t doubt = estimate->anonymous.doubt;
    bool is_small = doubt < jg_estimate_tolerance(estimate);
    int64_t dropped = gap->dropped_by_forks + estimate->anonymous.gone;
    int64_t unsettled =
        jg_min(estimate->unchecked_copies, dropped) + (is_small || is_last ? doubt : 0);
    int64_t bound = jg_min(forks->top_without + gap->revealed + jg_credible_kib(forks, unsettled),
                           forks->top_with);
    if (is_small)
        forks->top_without = forks->top_with = 0;
    if (is_small || forks->looked_us == estimate->now_us)
        estimate->unchecked_copies = 0;
    return bound;
}

/* The objects that a look finds may have been there ever since the counters suggested them. Those
 * that were unmapped before it came have only the counters to go by. */
static int64_t with_objects(struct jg_estimate *estimate, const struct jg_objects_reading *reading,
                            int64_t top)
{
    const struct jg_gap *gap = &estimate->gap;
    const struct jg_shared *shared = &estimate->shared;
    struct jg_doubt *objects = &estimate->objects;
    int64_t tolerance = jg_estimate_tolerance(estimate);
    objects->top_with = jg_max(objects->top_with, top + gap->unfound);
    int64_t bound = gap->unmapped >= tolerance ? objects->top_with : 0;
    if (reading->is_look)
        bound = jg_max(bound, objects->top_without + jg_parts_sum(shared->sure));
    bool is_open = !reading->is_look && shared->filled >= tolerance;
    objects->top_without = is_open ? jg_max(objects->top_without, top - gap->objects) : 0;
    objects->top_with = is_open ? objects->top_with : 0;
    return bound;
}

/* Processes are read one after another. So what one took just after its reading may have been there
 * together with what another let go of just before its own. And the last page faults of one that
 * has ended may reach its parent only by the next reading. */
static int64_t with_late_faults(struct jg_estimate *estimate, const struct jg_counters *counters,
                                const struct jg_objects_reading *objects, int64_t top)
{
    const struct jg_gap *gap = &estimate->gap;
    struct jg_previous_gap previous = estimate->previous;
    estimate->previous.top = top;
    estimate->previous.falls = gap->falls;
    estimate->previous.gone = estimate->anonymous.gone + objects->lost;
    estimate->previous.counting_us = counters->counting_us;
    estimate->previous.duration_us = counters->duration_us;
    estimate->previous.awaits_faults = gap->has_vanished && gap->hidden == 0;
    int64_t taken = gap->gain + gap->hidden, level = estimate->level.most + previous.gone;
    int64_t in_looks = jg_min(taken, previous.duration_us * JG_FASTEST_KIB_PER_US);
    int64_t in_counting = jg_max(jg_min(taken, previous.counting_us * JG_FASTEST_KIB_PER_US),
                                 previous.awaits_faults ? gap->hidden : 0);
    return jg_max(jg_min(previous.top, level) + in_looks,
                  jg_min(previous.top, level + previous.falls) + in_counting);
}

/* Writes that begin and end in one gap may have filled a file that no look saw. Had they gone on,
 * it would have been found open. So they count once the next gap has had none. */
static int64_t with_burst_of_writes(struct jg_estimate *estimate,
                                    const struct jg_counters *counters,
                                    const struct jg_objects_reading *objects, int64_t top)
{
    struct jg_previous_gap *previous = &estimate->previous;
    int64_t unread = jg_max(estimate->gap.unread - objects->grown, 0);
    bool goes_on =
        previous->to_us == counters->from_us && previous->unread > 0 &&
        jg_min(unread, previous->unread) > jg_max(unread, previous->unread) / STEADY_PARTS;
    int64_t bound = goes_on ? 0 : previous->top_with_unread;
    previous->top_with_unread = goes_on ? 0 : top + jg_credible_kib(&estimate->objects, unread);
    previous->to_us = counters->to_us;
    previous->unread = unread;
    return jg_max(bound, counters->is_last ? previous->top_with_unread : 0);
}

int64_t jg_bound_by_processes(struct jg_estimate *estimate, const struct jg_counters *counters,
                              const struct jg_objects_reading *objects)
{
    const struct jg_gap *gap = &estimate->gap;
    int64_t brief = in_brief_objects(estimate, objects);
    int64_t top = estimate->level.most + gap->gain + gap->hidden + brief;
    int64_t grown = objects->is_look
                        ? jg_min(objects->grown, gap->filled + gap->written + gap->unfound)
                        : objects->grown;
    grown -= jg_clamp(gap->unsure_objects - jg_shared_unsure(&estimate->shared), 0, grown);
    /* A page fault brings a private page or a shared one, not both. */
    int64_t shared = jg_max(grown - gap->spikes - gap->hidden,
                            jg_min(grown, gap->mapped + gap->written + gap->unfound));
    int64_t bound = jg_max(with_objects(estimate, objects, top),
                           with_late_faults(estimate, counters, objects, top + shared));
    bound = jg_max(bound, with_burst_of_writes(estimate, counters, objects, top + shared));
    return jg_max(bound, with_copies(estimate, top + shared, jg_max(gap->beyond - brief, 0),
                                     counters->is_last));
}

/* The level is exact at both ends of the gap, so it can be bounded from either. */
int64_t jg_bound_by_group(struct jg_estimate *estimate, const struct jg_counters *counters,
                          const struct jg_objects_reading *objects, int64_t level)
{
    const struct jg_gap *gap = &estimate->gap;
    int64_t from_before = estimate->level.most + gap->gain + gap->beyond + gap->hidden +
                          jg_max(gap->mapped + gap->written, objects->grown);
    int64_t from_after = level + gap->spikes + gap->hidden + gap->falls + objects->lost +
                         in_brief_objects(estimate, objects);
    /* The group's own peak leaves out hugetlb pages, and others' that the job maps. */
    int64_t besides = jg_max(level - estimate->group.level, estimate->figures.parts.huge) +
                      (estimate->costs.uses_hugetlb ? gap->in_brief_mappings + gap->hidden : 0);
    estimate->forks.top_without = estimate->forks.top_with = estimate->objects.top_without = 0;
    int64_t top = jg_min(from_before, from_after);
    top = jg_max(top, with_burst_of_writes(estimate, counters, objects, top));
    return jg_min(top, estimate->group.top.most + besides);
}
