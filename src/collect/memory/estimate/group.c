#include "collect/memory/estimate/group.h"

/* The group's peak includes page cache and kernel memory. Those were between their sizes at the two
 * readings, give or take what was read from disk or written. */
static struct jg_guess top_by_peak(const struct jg_group_reading *before,
                                   const struct jg_group_reading *now, int64_t disk_kib)
{
    if (before->peak == 0 || now->peak == 0)
        return (struct jg_guess){0, INT64_MAX / 2};
    int64_t rest_before = before->usage - before->held, rest = now->usage - now->held;
    return (struct jg_guess){
        now->peak > before->peak ? now->peak - jg_max(rest_before, rest) - disk_kib : 0,
        now->peak - jg_max(jg_min(rest_before, rest) - disk_kib, 0)};
}

void jg_group_take(struct jg_group *group, const struct jg_group_reading *now,
                   const struct jg_counters *counters, int64_t private_kib, int64_t shared_kib)
{
    bool is_continued = now->is_own && group->before.is_known;
    group->counts = now->is_known && (is_continued || group->counts);
    int64_t held_private = now->held - now->shared;
    if (!group->counts)
        group->unseen_private = group->unseen_shared = 0;
    /* Where others may have had a part, the job is taken to have moved as its processes show. */
    if (!is_continued) {
        group->others_private = held_private - (private_kib + group->unseen_private);
        group->others_shared = now->shared - (shared_kib + group->unseen_shared);
    }
    /* The job may delete files that were there at its start. */
    group->others_private = jg_clamp(group->others_private, 0, jg_max(held_private, 0));
    group->others_shared = jg_clamp(group->others_shared, 0, now->shared);

    int64_t others = group->others_private + group->others_shared;
    group->level = jg_max(now->held - others, 0);
    group->shared = now->shared - group->others_shared;
    group->unseen_private = group->level - group->shared - private_kib;
    group->unseen_shared = group->shared - shared_kib;
    group->top = top_by_peak(is_continued ? &group->before : &(struct jg_group_reading){0}, now,
                             counters->disk_read + counters->disk_written);
    group->top.likely = jg_max(group->top.likely - others, 0);
    group->top.most -= others;
    group->before = *now;
}
