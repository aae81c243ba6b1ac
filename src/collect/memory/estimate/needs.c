#include "collect/memory/estimate/needs.h"

#include "collect/memory/estimate/bounds.h"

/* Between looks that will probably find nothing. */
#define SHORTEST_PAUSE_US (100 * JG_MILLISECOND)
#define PAUSE_FOR_SMALL_DOUBTS_US (600 * JG_MILLISECOND)
#define LONGEST_PAUSE_US (5 * JG_SECOND)

enum {
    /* A doubt of one part in this many of the level is worth a look while memory still moves. */
    NOTABLE_PARTS = 20,
    SMALL_DOUBT_TOLERANCES = 3,
    LOOKS_PER_SILENCE = 4,
    SMALLEST_URGENT_KIB = 4 << 10,
    LARGEST_URGENT_KIB = 256 << 10,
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

/* A job that takes and frees memory all the time raises doubts that no look bears out. So a doubt
 * counts as far as earlier ones were real, or as it has grown faster than the last. */
static int64_t likely_part(const struct jg_estimate *estimate, const struct jg_doubt *doubt,
                           int64_t kib)
{
    double usual = 2 * doubt->idle_kib_per_us * (double)(estimate->now_us - doubt->looked_us);
    int64_t surplus = (int64_t)jg_larger((double)doubt->suggested - usual, 0);
    return jg_clamp(surplus, jg_credible_kib(doubt, kib), kib);
}

static enum jg_need need_of(const struct jg_estimate *estimate, const struct jg_doubt *doubt,
                            int64_t kib, bool has_settled)
{
    int64_t level = level_so_far(estimate), peak = estimate->figures.peak;
    int64_t tolerance = jg_estimate_tolerance(estimate), likely = likely_part(estimate, doubt, kib);
    if (kib < tolerance)
        return JG_NOT_NEEDED;
    /* Even a look at a sample holds up the job's mmap calls a little. */
    if (likely < SMALL_DOUBT_TOLERANCES * tolerance &&
        estimate->now_us - doubt->looked_us < PAUSE_FOR_SMALL_DOUBTS_US && doubt->looked_us > 0)
        return JG_NOT_NEEDED;
    if (has_settled && likely >= tolerance)
        return level + likely > peak + tolerance ? JG_DECISIVE : JG_NEEDED;
    if (likely >= jg_max(jg_max(level, peak) / NOTABLE_PARTS, tolerance))
        return JG_NEEDED;
    int64_t pause_us = jg_clamp((estimate->now_us - doubt->revealed_us) / LOOKS_PER_SILENCE,
                                SHORTEST_PAUSE_US, LONGEST_PAUSE_US);
    return estimate->now_us - doubt->looked_us >= pause_us ? JG_USEFUL : JG_NOT_NEEDED;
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
    /* Writes and resident shared memory are better evidence than page faults. Each false alarm
     * doubles what it takes, so that such looks stay few. */
    int64_t peak = estimate->figures.peak;
    int64_t kib = estimate->unfound.mapped + estimate->unfound.written;
    int64_t least = jg_max(peak / NOTABLE_PARTS, SMALLEST_URGENT_KIB)
                    << jg_min(estimate->unfound.false_alarms, 16);
    bool may_be_peak = kib >= jg_min(least, jg_max(peak / 2, LARGEST_URGENT_KIB)) &&
                       level_so_far(estimate) + kib > peak;
    if (may_be_peak || estimate->gap.hugetlb_has_moved)
        return JG_URGENT;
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
    bool may_have_freed = jg_lazy_may_have_freed(process);
    bool has_stopped = !process->now.is_running || process->read_us < estimate->now_us;
    /* A cgroup tells when pages are lazily freed, but not when they are taken back. */
    if (estimate->group.counts && (estimate->group.before.lazy <= tolerance || !may_have_freed))
        return JG_NOT_NEEDED;
    if (estimate->group.counts)
        return has_stopped ? JG_DECISIVE : JG_USEFUL;
    int64_t versions =
        family && family->doubt < tolerance ? family->versions.most - family->sure_versions : 0;
    if (versions > 2 * tolerance)
        return level + versions > highest + tolerance ? JG_DECISIVE : JG_USEFUL;
    if (!may_have_freed)
        return JG_NOT_NEEDED;
    if (process->lazy > 0)
        return !has_stopped ? JG_USEFUL : level + process->lazy > highest ? JG_DECISIVE : JG_NEEDED;
    bool may_share_lazy = family && (estimate->lazy.has_common || shows_common_lazy(rollups));
    if (jg_is_at_new_peak(estimate) && (process->charge > 2 * tolerance || may_share_lazy))
        return estimate->frees_lazily || may_share_lazy ? JG_DECISIVE : JG_NEEDED;
    /* The best moment is just after madvise(), which takes no page fault. */
    return process->seems_to_have_freed && process->charge > highest / NOTABLE_PARTS
               ? JG_NEEDED
               : JG_NOT_NEEDED;
}

bool jg_needs_a_look(const struct jg_estimate *estimate)
{
    return jg_max(estimate->anonymous.doubt, object_doubt(estimate)) >=
           jg_estimate_tolerance(estimate);
}

int64_t jg_moved_kib(const struct jg_estimate *estimate)
{
    const struct jg_gap *gap = &estimate->gap;
    return gap->gain + gap->falls + gap->mapped + gap->hidden +
           jg_credible_kib(&estimate->forks,
                           jg_min(gap->beyond, estimate->forks.suggested + gap->revealed)) +
           (estimate->shared.is_in_use ? jg_credible_kib(&estimate->objects, gap->beyond) : 0) +
           jg_credible_kib(&estimate->objects, gap->unread) +
           jg_distance(jg_parts_sum(estimate->shared.sure), gap->objects);
}
