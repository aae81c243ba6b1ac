#include "collect/memory/estimate/group.h"

/* The kernel counts in batches, so this much can seem to come from nowhere. */
#define UNCOUNTED_KIB (4 << 10)

/* The group's peak includes page cache and kernel memory. Those were between their sizes at the two
 * readings, give or take what was read from disk or written. Lazily freed pages may have been in
 * use. */
static struct jg_guess top_by_peak(const struct jg_group_reading *before,
                                   const struct jg_group_reading *now, int64_t disk_kib)
{
    if (before->peak == 0 || now->peak == 0)
        return (struct jg_guess){0, INT64_MAX / 2};
    int64_t rest_before = before->usage - before->held, rest = now->usage - now->held;
    return (struct jg_guess){
        now->peak > before->peak ? now->peak - jg_max(rest_before, rest) - disk_kib : 0,
        now->peak - jg_max(jg_min(rest_before - before->lazy, rest - now->lazy) - disk_kib, 0)};
}

/* Returns the job's share of `held`. `surplus` is a rise that the job cannot have caused: a visitor
 * came and went between two listings of the members. */
static int64_t take_part(struct jg_group_part *part, int64_t held, int64_t seen, int64_t surplus,
                         bool is_continued)
{
    /* Where others may have had a part, the job is taken to have moved as its processes show. But
     * those were read a moment earlier, so what they show next may still prove to be theirs. */
    if (!is_continued) {
        int64_t others = held - (seen + part->unseen);
        part->visitors = jg_max(part->visitors + (part->has_begun ? others - part->others : 0), 0);
        part->others = others;
    }
    part->has_begun = true;
    int64_t unseen = held - part->others - seen;
    int64_t left = surplus > 0 ? jg_clamp(unseen - jg_max(part->unseen, 0), 0, surplus) : 0;
    int64_t gone = jg_clamp(-unseen, 0, part->visitors);
    /* The job may delete files that were there at its start. */
    part->others = jg_clamp(part->others + left - gone, 0, jg_max(held, 0));
    part->visitors = jg_min(part->visitors + left - gone, part->others);
    part->unseen = held - part->others - seen;
    return jg_max(held - part->others, 0);
}

static int64_t anonymous_in(const struct jg_group_reading *reading)
{
    return reading->held - reading->shared + reading->lazy;
}

void jg_group_take(struct jg_group *group, const struct jg_group_reading *now,
                   const struct jg_counters *counters, struct jg_seen seen)
{
    const struct jg_group_reading *before = &group->before;
    bool is_continued = now->is_own && before->is_known;
    group->counts = now->is_known && (is_continued || group->counts);
    if (!group->counts)
        group->private_part.unseen = group->shared_part.unseen = 0;
    /* The group is read a moment after the processes, which may have run on. */
    int64_t could_take =
        UNCOUNTED_KIB + seen.could_take + counters->duration_us * JG_FASTEST_KIB_PER_US;
    int64_t private_rise = anonymous_in(now) - anonymous_in(before);
    int64_t shared_rise = now->shared - before->shared;
    group->shared = take_part(&group->shared_part, now->shared, seen.shared_kib,
                              shared_rise > could_take ? shared_rise : 0, is_continued);
    group->level =
        group->shared + take_part(&group->private_part, now->held - now->shared, seen.private_kib,
                                  private_rise > could_take ? private_rise : 0, is_continued);
    group->others_swap = group->counts ? jg_min(group->others_swap, now->swap) : now->swap;
    group->swap = now->swap - group->others_swap;

    int64_t others = group->private_part.others + group->shared_part.others;
    group->top = top_by_peak(is_continued ? before : &(struct jg_group_reading){0}, now,
                             counters->disk_read + counters->disk_written);
    group->top.likely = jg_max(group->top.likely - others, 0);
    group->top.most -= others;
    group->before = *now;
}
