#include "collect/memory/estimate/estimate.h"

#include "collect/memory/estimate/bounds.h"
#include "collect/memory/estimate/gap.h"
#include "collect/memory/estimate/needs.h"

enum {
    /* fallocate() takes no fault and writes nothing, but takes about this long. */
    FALLOCATE_KIB_PER_US = 1,
    /* A peak that was read stays so, though one part in this many is inferred on top. */
    INFERRED_PARTS = 50,
};

static void charge(struct jg_estimate *estimate)
{
    estimate->anonymous = jg_families_charge(&estimate->families, &estimate->processes);
    estimate->lazy = jg_lazy_add_up(&estimate->processes, estimate->now_us);
    estimate->frees_lazily |= estimate->lazy.freed > 0 || estimate->lazy.has_common;
}

static void charge_again(struct jg_estimate *estimate)
{
    estimate->gap.revealed -= jg_estimate_private(estimate) + estimate->anonymous.more.most;
    charge(estimate);
    estimate->gap.revealed += jg_estimate_private(estimate) + estimate->anonymous.more.most;
}

void jg_estimate_take_counters(struct jg_estimate *estimate, const struct jg_counters *counters)
{
    const struct jg_gap *gap = &estimate->gap;
    /* Readings were skipped, since nothing changed. */
    if (counters->from_us > estimate->now_us)
        estimate->shared.was_growing = false;
    estimate->now_us = counters->to_us;
    jg_gap_take(estimate, counters);
    charge(estimate);
    estimate->shared.filled += gap->filled + gap->written;
    estimate->objects.suggested +=
        gap->filled + gap->written + gap->system_us * FALLOCATE_KIB_PER_US;
    estimate->unfound.mapped = jg_max(estimate->unfound.mapped + gap->mapped - gap->unmapped, 0);
    estimate->unfound.written += gap->written;
    /* Receiving a descriptor leaves no trace. */
    if (estimate->shared.queued.most > 0 && counters->processes.size > 0)
        estimate->objects.suggested += jg_estimate_tolerance(estimate);
}

static void close_doubt(struct jg_estimate *estimate, struct jg_doubt *doubt, int64_t revealed)
{
    int64_t now_us = estimate->now_us;
    doubt->idle_kib_per_us = (double)jg_max(doubt->suggested - revealed, 0) /
                             (double)jg_max(now_us - doubt->looked_us, 1);
    doubt->revealed_us = revealed >= jg_estimate_tolerance(estimate) ? now_us : doubt->revealed_us;
    doubt->all_suggested += doubt->suggested;
    doubt->suggested = 0;
    doubt->looked_us = now_us;
}

static void take_objects(struct jg_estimate *estimate, const struct jg_objects_reading *objects)
{
    struct jg_unfound *unfound = &estimate->unfound;
    bool was_urgent = jg_need_for_objects(estimate) == JG_URGENT;
    estimate->objects.all_revealed += objects->grown;
    jg_shared_take(&estimate->shared, objects, &estimate->processes, estimate->now_us);
    estimate->credit.in_files =
        objects->grown > 0
            ? estimate->credit.in_files +
                  jg_max(objects->grown - estimate->gap.written - estimate->gap.mapped, 0)
            : 0;
    if (objects->is_look) {
        close_doubt(estimate, &estimate->objects, objects->grown);
        *unfound = (struct jg_unfound){.false_alarms = was_urgent && jg_is_at_new_peak(estimate) &&
                                                               objects->grown > 0
                                                           ? 0
                                                           : unfound->false_alarms + was_urgent};
        return;
    }
    estimate->objects.suggested = jg_max(estimate->objects.suggested - objects->grown, 0);
    unfound->mapped = jg_max(unfound->mapped - objects->grown, 0);
    unfound->written = jg_max(unfound->written - objects->grown, 0);
}

void jg_estimate_take_looks(struct jg_estimate *estimate, const struct jg_evidence *evidence)
{
    if (evidence->forks.size > 0) {
        jg_families_take_looks(&estimate->families, &estimate->processes, &evidence->forks);
        charge_again(estimate);
        estimate->forks.all_revealed +=
            jg_clamp(estimate->gap.revealed, 0, estimate->forks.suggested);
        estimate->objects.suggested =
            jg_max(estimate->objects.suggested - jg_max(estimate->gap.revealed, 0), 0);
        close_doubt(estimate, &estimate->forks, estimate->gap.revealed);
    }
    take_objects(estimate, &evidence->objects);
}

/* The only place where the peak rises. */
static void raise_peak(struct jg_memory_figures *figures, int64_t kib, enum jg_peak_source source,
                       struct jg_parts parts)
{
    if (kib <= figures->peak && figures->peak > 0)
        return;
    int64_t read = figures->highest_level;
    if (source != JG_PEAK_INFERRED || kib > read + read / INFERRED_PARTS + JG_KIB)
        figures->source = source;
    figures->peak = kib;
    figures->peak_parts = parts;
}

/* The job's memory at one reading. */
struct level {
    int64_t sure;
    struct jg_guess all; /* with what cannot be measured */
    struct jg_parts parts, likely_parts;
    int64_t rewritten;
};

static struct level level_by_processes(const struct jg_estimate *estimate)
{
    const struct jg_shared *shared = &estimate->shared;
    const struct jg_guess *versions = &estimate->anonymous.more;
    int64_t sure = jg_estimate_private(estimate) + jg_parts_sum(shared->sure);
    return (struct level){
        .sure = sure,
        .all = {sure + versions->likely + shared->queued.likely + shared->left.likely,
                sure + versions->most + jg_shared_unsure(shared) + estimate->lazy.stale},
        .parts = shared->sure,
        .likely_parts = {shared->sure.shared + shared->left.likely,
                         shared->sure.tmpfs + shared->queued.likely, shared->sure.huge}};
}

static struct level level_by_group(const struct jg_estimate *estimate)
{
    const struct jg_group *group = &estimate->group;
    const struct jg_lazy_totals *lazy = &estimate->lazy;
    struct jg_parts parts = estimate->shared.sure;
    int64_t tolerance = jg_estimate_tolerance(estimate);
    /* The job may map what another group is charged for. A file's size includes what is in swap. */
    int64_t shared = jg_max(group->shared, parts.shared + parts.tmpfs - tolerance - group->swap);
    int64_t counted = group->level - group->shared + shared + parts.huge;
    parts.shared = jg_min(parts.shared + estimate->shared.left.most, shared);
    parts.tmpfs = shared - parts.shared;
    /* The group goes on taking a page for lazily freed after it has been written again. */
    int64_t marked = group->before.lazy > tolerance ? group->before.lazy : 0;
    int64_t missed = jg_estimate_private(estimate) - (group->level - group->shared);
    int64_t rewritten = jg_max(jg_min(marked - lazy->freed, missed) - lazy->unchecked, 0);
    int64_t most = jg_min(marked - lazy->freed, missed + estimate->anonymous.doubt) + lazy->stale;
    return (struct level){counted + rewritten,
                          {counted + rewritten, counted + jg_max(most, rewritten)},
                          parts,
                          parts,
                          rewritten};
}

/* What the job probably held at most in the gap, or before it as the largest reaped size shows. */
static void infer_peak(struct jg_estimate *estimate, const struct jg_counters *counters,
                       const struct jg_objects_reading *objects, int64_t ceiling)
{
    struct jg_memory_figures *figures = &estimate->figures;
    const struct jg_gap *gap = &estimate->gap;
    struct jg_parts parts = figures->parts;
    /* A file that was growing and is gone has probably taken the last writes. */
    int64_t last_writes = estimate->shared.was_growing && objects->lost > 0
                              ? jg_max(gap->written - objects->grown, 0)
                              : 0;
    int64_t found_late = jg_max(gap->unsure_objects - jg_shared_unsure(&estimate->shared), 0);
    estimate->shared.was_growing = objects->grown - found_late > JG_KIB / 2;
    parts.tmpfs += last_writes;
    raise_peak(figures, jg_min(estimate->level.likely + gap->likely_rise + last_writes, ceiling),
               JG_PEAK_INFERRED, parts);

    struct jg_exited_candidate largest;
    figures->corrected_pid = 0;
    if (jg_exited_take_largest(&estimate->exited, counters->largest_reaped, &largest)) {
        int64_t shared = jg_min(largest.last.shared, largest.level);
        figures->corrected_pid = largest.last.pid;
        figures->corrected_peak = largest.charge + shared + largest.taken;
        figures->largest_process =
            jg_max(figures->largest_process, largest.last.anonymous + shared + largest.taken);
        figures->main_peak =
            jg_max(figures->main_peak, largest.last.is_main ? figures->corrected_peak : 0);
        raise_peak(figures, jg_min(largest.level + largest.taken, ceiling), JG_PEAK_INFERRED,
                   largest.parts);
    }
    raise_peak(figures, jg_min(jg_exited_total(&estimate->exited), ceiling), JG_PEAK_INFERRED,
               estimate->exited.parts);
}

int64_t jg_estimate_shared_in(const struct jg_estimate *estimate,
                              const struct jg_process_reading *process)
{
    /* Its own counter has a page once for each mapping of it. */
    const struct jg_parts *parts = &estimate->figures.parts;
    return jg_min(process->shared, parts->shared + parts->tmpfs) +
           jg_min(process->huge, parts->huge);
}

static void share_out(struct jg_estimate *estimate)
{
    struct jg_memory_figures *figures = &estimate->figures;
    figures->swap = figures->copied = 0;
    JG_EACH_ITEM (process, &estimate->processes, struct jg_process) {
        const struct jg_process_reading *now = &process->now;
        int64_t rest = jg_estimate_shared_in(estimate, now) - process->freed;
        process->peak = jg_max(process->peak, process->charge + rest);
        figures->largest_process = jg_max(figures->largest_process, now->anonymous + rest);
        figures->main_peak = jg_max(figures->main_peak, now->is_main ? process->peak : 0);
        process->copied = jg_min(process->copied, process->charge);
        figures->copied += process->parent ? process->copied : 0;
        const struct jg_process *parent =
            now->swap > 0 ? jg_process_find(&estimate->processes, process->parent) : NULL;
        figures->swap += jg_max(now->swap - (parent ? parent->now.swap : 0), 0);
    }
    /* No process shows the swap of shared memory. */
    figures->swap = jg_max(figures->swap, estimate->group.counts ? estimate->group.swap : 0);
    figures->largest_process = jg_min(figures->largest_process, figures->peak);
    figures->main_peak = jg_min(figures->main_peak, figures->peak);
}

void jg_estimate_take_evidence(struct jg_estimate *estimate, const struct jg_counters *counters,
                               const struct jg_evidence *evidence)
{
    struct jg_memory_figures *figures = &estimate->figures;
    struct jg_group *group = &estimate->group;
    if (evidence->rollups.size > 0) {
        jg_families_check(&estimate->families, &estimate->processes, &evidence->rollups);
        jg_lazy_take_rollups(&estimate->processes, &evidence->rollups);
        charge_again(estimate);
    }
    estimate->gap.revealed = jg_max(estimate->gap.revealed, 0);
    const struct jg_gap *gap = &estimate->gap;
    int64_t could_take = gap->could_take + gap->gain + gap->beyond + gap->hidden;
    jg_group_take(group, &evidence->group, counters,
                  (struct jg_seen){jg_estimate_private(estimate),
                                   estimate->shared.sure.shared + estimate->shared.sure.tmpfs,
                                   could_take});

    struct level level = group->counts ? level_by_group(estimate) : level_by_processes(estimate);
    int64_t bound = group->counts
                        ? jg_bound_by_group(estimate, counters, &evidence->objects, level.sure)
                        : jg_bound_by_processes(estimate, counters, &evidence->objects);
    figures->possible_peak = jg_max(figures->possible_peak, jg_max(bound, level.all.most));
    figures->highest_level = jg_max(figures->highest_level, level.sure);
    raise_peak(figures, level.sure, group->counts ? JG_PEAK_FROM_CGROUP : JG_PEAK_FROM_PROCESSES,
               level.parts);
    raise_peak(figures, level.all.likely, JG_PEAK_INFERRED, level.likely_parts);
    if (group->counts)
        raise_peak(figures, group->top.likely + jg_min(level.parts.huge, figures->parts.huge),
                   JG_PEAK_FROM_CGROUP, figures->parts);
    /* Where the kernel keeps the group's peak, nothing is inferred above what that allows. */
    infer_peak(estimate, counters, &evidence->objects,
               group->counts && evidence->group.peak > 0 ? figures->possible_peak : INT64_MAX);
    bound = jg_exited_bound(&estimate->exited,
                            (struct jg_cut_bound){bound, gap->oversize, jg_max(gap->ended, 1),
                                                  estimate->costs.largest_resident});
    bound = group->counts ? jg_min(bound, group->top.most) : bound;
    figures->possible_peak = jg_max(figures->possible_peak, jg_max(bound, figures->peak));

    figures->level = level.sure;
    figures->parts = level.parts;
    figures->rewritten = level.rewritten;
    estimate->level = level.all;
    share_out(estimate);
}

void jg_estimate_free(struct jg_estimate *estimate)
{
    jg_buffer_free(&estimate->processes);
    jg_buffer_free(&estimate->families);
}
