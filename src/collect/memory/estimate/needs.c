#include "collect/memory/estimate/needs.h"

#include "base/clock.h"
#include "collect/memory/estimate/bounds.h"

#define PAUSE_BETWEEN_USEFUL_LOOKS_US (100 * JG_MILLISECOND)

enum {
    /* A doubt of one part in this many of the level is worth a look while memory still moves. */
    NOTABLE_PARTS = 20,
};

static int64_t level_so_far(const struct jg_estimate *estimate)
{
    return jg_estimate_private(estimate) + jg_parts_sum(estimate->shared.sure);
}

bool jg_is_at_new_peak(const struct jg_estimate *estimate)
{
    return level_so_far(estimate) >
           estimate->figures.highest_level + jg_estimate_tolerance(estimate);
}

static enum jg_need need_of(const struct jg_estimate *estimate, const struct jg_doubt *doubt,
                            int64_t kib, bool has_settled)
{
    int64_t level = level_so_far(estimate), tolerance = jg_estimate_tolerance(estimate);
    if (kib < tolerance)
        return JG_NOT_NEEDED;
    if (has_settled && level + kib > estimate->figures.peak + tolerance)
        return JG_DECISIVE;
    if (jg_credible(doubt, kib) >=
        (has_settled ? tolerance : jg_max(level, estimate->figures.peak) / NOTABLE_PARTS))
        return JG_NEEDED;
    return has_settled || estimate->now_us - doubt->looked_us >= PAUSE_BETWEEN_USEFUL_LOOKS_US
               ? JG_USEFUL
               : JG_NOT_NEEDED;
}

static int64_t object_doubt(const struct jg_estimate *estimate)
{
    return estimate->objects.suggested +
           (estimate->shared.is_in_use ? estimate->shared.dropped : 0);
}

enum jg_need jg_need_for_forks(const struct jg_estimate *estimate)
{
    return need_of(estimate, &estimate->forks, estimate->anonymous.doubt,
                   estimate->gap.forks_have_settled);
}

enum jg_need jg_need_for_objects(const struct jg_estimate *estimate)
{
    return need_of(estimate, &estimate->objects, object_doubt(estimate),
                   estimate->gap.objects_have_settled);
}

static bool shows_common_lazy(const struct jg_buffer *rollups)
{
    JG_EACH_ITEM (rollup, rollups, const struct jg_rollup_reading) {
        if (rollup->lazy > rollup->private_lazy)
            return true;
    }
    return false;
}

enum jg_need jg_need_for_rollup(const struct jg_estimate *estimate,
                                const struct jg_process *process, const struct jg_buffer *rollups)
{
    int64_t tolerance = jg_estimate_tolerance(estimate);
    const struct jg_family *family = jg_family_of(&estimate->families, process);
    int64_t level = level_so_far(estimate), highest = estimate->figures.highest_level;
    /* A cgroup tells when pages are lazily freed, but not when they are taken back. */
    if (estimate->group.counts)
        return estimate->group.before.lazy > tolerance &&
                       jg_lazy_may_be_outdated(process, estimate->now_us)
                   ? JG_NEEDED
                   : JG_NOT_NEEDED;
    int64_t versions =
        family && family->doubt < tolerance ? family->versions.most - family->sure_versions : 0;
    if (versions > 2 * tolerance)
        return level + versions > highest + tolerance ? JG_DECISIVE : JG_USEFUL;
    bool is_new_peak = jg_is_at_new_peak(estimate);
    if (process->lazy > 0 && jg_lazy_may_be_outdated(process, estimate->now_us))
        return is_new_peak || level + process->lazy > highest ? JG_DECISIVE : JG_NEEDED;
    bool may_share_lazy = family && (estimate->lazy.has_common || shows_common_lazy(rollups));
    if (is_new_peak && process->lazy == 0 && jg_lazy_may_have_freed(process) &&
        (process->charge > 2 * tolerance || may_share_lazy))
        return estimate->frees_lazily || may_share_lazy ? JG_DECISIVE : JG_NEEDED;
    return JG_NOT_NEEDED;
}

bool jg_needs_a_look(const struct jg_estimate *estimate)
{
    return jg_max(estimate->anonymous.doubt, object_doubt(estimate)) >=
           jg_estimate_tolerance(estimate);
}

int64_t jg_moved_kib(const struct jg_estimate *estimate, const struct jg_counters *counters)
{
    const struct jg_gap *gap = &estimate->gap;
    return gap->gain + gap->beyond + gap->falls + gap->mapped + gap->hidden +
           jg_max(gap->written - counters->read, 0) +
           jg_distance(jg_parts_sum(estimate->shared.sure), gap->objects);
}
