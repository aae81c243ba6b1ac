#include "collect/memory/estimate/estimate.h"

#include "base/clock.h"
#include "collect/memory/estimate/gap.h"

#define PAUSE_BETWEEN_USEFUL_LOOKS_US (100 * JG_MILLISECOND)

enum {
    /* Doubts under one part in this many of the level are worth no look; over the second they are
     * worth one while memory still moves. */
    TOLERATED_PARTS = 200,
    NOTABLE_PARTS = 20,
    SMALLEST_DOUBT_KIB = 512,
    /* fallocate() takes no fault and writes nothing, but takes time. */
    FALLOCATE_KIB_PER_US = 1,
    SMALL_OBJECTS_KIB = 2 << 10,
    EVIDENCE_KIB = 1 << 20,
};

/* The part of a doubt that is to be reckoned with if no look can settle it. That is all of it,
 * until looks have checked a GiB of the job's page faults. */
static int64_t credible(const struct jg_open_doubt *open, int64_t kib)
{
    if (open->doubted < EVIDENCE_KIB || 2 * open->revealed >= open->doubted)
        return kib;
    return (int64_t)((double)kib * 2 * (double)open->revealed / (double)open->doubted);
}

static int64_t tolerance_of(const struct jg_estimate *estimate)
{
    return jg_max(estimate->figures.level / TOLERATED_PARTS, SMALLEST_DOUBT_KIB);
}

static int64_t private_kib(const struct jg_estimate *estimate)
{
    return estimate->anonymous.anonymous - estimate->lazy.freed;
}

static void charge(struct jg_estimate *estimate)
{
    estimate->anonymous = jg_families_charge(&estimate->families, &estimate->processes);
    estimate->lazy = jg_lazy_add_up(&estimate->processes);
}

static enum jg_urgency_of_look urgency_of(const struct jg_estimate *estimate,
                                          const struct jg_open_doubt *open, int64_t doubt,
                                          bool is_settled, int64_t now_us)
{
    int64_t level = private_kib(estimate) + jg_parts_sum(estimate->shared.sure);
    if (doubt < tolerance_of(estimate))
        return JG_NOT_NEEDED;
    if (is_settled && credible(open, doubt) >= tolerance_of(estimate))
        return level + doubt > estimate->figures.peak ? JG_DECISIVE : JG_NEEDED;
    if (credible(open, doubt) >= level / NOTABLE_PARTS)
        return JG_NEEDED;
    return is_settled || now_us - open->looked_us >= PAUSE_BETWEEN_USEFUL_LOOKS_US ? JG_USEFUL
                                                                                   : JG_NOT_NEEDED;
}

static bool has_doubtful_versions(const struct jg_estimate *estimate,
                                  const struct jg_process *process)
{
    const struct jg_family *family = jg_family_of(&estimate->families, process);
    return family && family->doubt < tolerance_of(estimate) &&
           family->versions.most - family->sure_versions > 2 * tolerance_of(estimate);
}

bool jg_estimate_wants_rollup(const struct jg_estimate *estimate, const struct jg_process *process,
                              int64_t now_us)
{
    if (process->now.has_ended)
        return false;
    /* A cgroup tells when pages are freed, but not when they are taken back. */
    if (estimate->group.counts)
        return estimate->group.before.lazy > tolerance_of(estimate) && jg_lazy_wants_rollup(process, !process->now.is_running || process->unchecked_us > 50000, now_us);
    int64_t level = private_kib(estimate) + jg_parts_sum(estimate->shared.sure);
    return has_doubtful_versions(estimate, process) ||
           jg_lazy_wants_rollup(process, level > estimate->read_peak + SMALLEST_DOUBT_KIB, now_us);
}

struct jg_needs jg_estimate_take_counters(struct jg_estimate *estimate,
                                          const struct jg_counters *counters)
{
    const struct jg_gap *gap = &estimate->gap;
    jg_gap_take(estimate, counters);
    charge(estimate);
    estimate->gap.anonymous_unlooked = private_kib(estimate) + estimate->anonymous.more.most;
    int64_t unexplained_us = gap->system_us - gap->gain - gap->filled;
    estimate->shared.filled += gap->written;
    estimate->object_hint += gap->filled + gap->written +
                             jg_max(unexplained_us, 0) * FALLOCATE_KIB_PER_US +
                             (estimate->shared.queued.most > 0 ? tolerance_of(estimate) : 0);
    int64_t hint = estimate->object_hint + (estimate->has_objects ? estimate->shared.dropped : 0);

    struct jg_needs needs = {
        .forks = urgency_of(estimate, &estimate->forks, estimate->anonymous.doubt,
                            gap->forks_settled, counters->to_us),
        .objects =
            urgency_of(estimate, &estimate->objects, hint,
                       gap->objects_settled && gap->written < SMALLEST_DOUBT_KIB, counters->to_us),
        .tolerance = tolerance_of(estimate),
        .moved = gap->gain + gap->falls + gap->beyond + gap->filled +
                 jg_max(gap->written - counters->read, 0)};
    return needs;
}

struct survey {
    struct jg_parts resident;
};

static struct survey survey_processes(struct jg_estimate *estimate)
{
    struct jg_memory_figures *figures = &estimate->figures;
    struct survey survey = {0};
    figures->swap = figures->copied = 0;
    JG_EACH_ITEM (process, &estimate->processes, struct jg_process) {
        const struct jg_process_reading *now = &process->now;
        survey.resident.shared = jg_max(survey.resident.shared, now->shared);
        survey.resident.huge = jg_max(survey.resident.huge, now->huge);
        const struct jg_process *parent =
            now->swap > 0 && process->family
                ? jg_process_find(&estimate->processes, process->parent)
                : NULL;
        figures->swap += jg_max(now->swap - (parent ? parent->now.swap : 0), 0);
        figures->copied += process->parent ? jg_min(process->copied, process->charge) : 0;
    }
    return survey;
}

static void raise_peak(struct jg_estimate *estimate, int64_t kib, enum jg_peak_source source,
                       struct jg_parts parts)
{
    struct jg_memory_figures *figures = &estimate->figures;
    if (kib <= figures->peak && figures->peak > 0)
        return;
    /* A last few pages do not make a peak that was read an inferred one. */
    if (source != JG_PEAK_INFERRED ||
        kib > estimate->read_peak + estimate->read_peak / 50 + JG_KIB)
        figures->source = source;
    figures->peak = kib;
    figures->peak_parts = parts;
    figures->possible_peak = jg_max(figures->possible_peak, kib);
}

static void raise_bound(struct jg_estimate *estimate, int64_t kib)
{
    estimate->figures.possible_peak = jg_max(estimate->figures.possible_peak, kib);
}

/* The most that came and went in objects that no look saw. */
static int64_t transient_kib(const struct jg_estimate *estimate, const struct jg_counters *counters,
                             const struct jg_objects_reading *objects)
{
    const struct jg_gap *gap = &estimate->gap;
    /* What the job both writes and reads has gone through a pipe, or is a copy. */
    int64_t written = jg_max(gap->written - (objects->lost > 0 ? 0 : counters->read), 0);
    int64_t faulted = estimate->has_objects ? gap->beyond : 0;
    return credible(&estimate->objects, jg_max(written + faulted - objects->grown, 0));
}

/* Copies only add up between two looks. So what a look reveals bounds them at every moment since
 * the last, and likewise the objects that it finds. */
static void bound_by_processes(struct jg_estimate *estimate, const struct jg_counters *counters,
                               const struct jg_evidence *evidence, int64_t objects_before,
                               int64_t revealed)
{
    const struct jg_gap *gap = &estimate->gap;
    struct jg_open_doubt *forks = &estimate->forks, *objects = &estimate->objects;
    int64_t tolerance = tolerance_of(estimate);
    int64_t transient = transient_kib(estimate, counters, &evidence->objects);
    /* A page fault brings a private page or a shared one, not both. */
    int64_t grown = evidence->objects.is_look
                        ? jg_min(evidence->objects.grown, gap->filled + gap->written)
                        : evidence->objects.grown;
    int64_t risen =
        gap->gain + gap->hidden + transient + jg_max(grown - gap->spikes - gap->hidden, 0);
    int64_t top = estimate->level.most + risen;

    forks->top = jg_max(forks->top, top);
    forks->top_with =
        jg_max(forks->top_with, top + gap->fork_doubt_before + jg_max(gap->beyond - transient, 0));
    revealed += credible(forks, gap->lost_copies);
    raise_bound(estimate, jg_min(forks->top + revealed, forks->top_with));
    if (estimate->anonymous.doubt < tolerance) {
        raise_bound(estimate, top + jg_min(gap->fork_doubt_before, tolerance));
        forks->top = forks->top_with = 0;
    }

    if (evidence->objects.is_look && objects->top > 0)
        raise_bound(estimate, objects->top + jg_parts_sum(estimate->shared.sure));
    bool is_open = !evidence->objects.is_look && estimate->shared.filled >= tolerance;
    objects->top =
        is_open ? jg_max(objects->top, top - objects_before - evidence->objects.grown) : 0;
}

/* The level is exact at both readings, so the gap can be bounded from either. */
static void bound_by_group(struct jg_estimate *estimate, const struct jg_counters *counters,
                           const struct jg_evidence *evidence, int64_t level, int64_t besides)
{
    const struct jg_gap *gap = &estimate->gap;
    int64_t transient = transient_kib(estimate, counters, &evidence->objects);
    int64_t from_before =
        estimate->level.most + gap->gain + gap->filled + gap->written;
    int64_t from_after =
        level + gap->spikes + gap->hidden + gap->falls + evidence->objects.lost + transient;
    int64_t unseen_huge = estimate->costs.uses_hugetlb ? gap->beyond + gap->hidden : 0;
    int64_t top =
        jg_min(jg_min(from_before, from_after), estimate->group.top.most + besides + unseen_huge);
    raise_bound(estimate, top);
    estimate->forks.top = estimate->forks.top_with = estimate->objects.top = 0;
}

static void learn(struct jg_open_doubt *open, int64_t doubted, int64_t revealed, int64_t now_us)
{
    open->doubted += doubted;
    open->revealed += jg_clamp(revealed, 0, doubted);
    open->looked_us = now_us;
}

static void take_largest_reaped(struct jg_estimate *estimate, int64_t resident)
{
    struct jg_memory_figures *figures = &estimate->figures;
    int64_t taken = 0;
    const struct jg_suspect *suspect =
        jg_departed_take_largest(&estimate->departed, resident, &taken);
    figures->corrected_pid = 0;
    if (suspect) {
        int64_t shared = jg_min(suspect->last.shared, suspect->level);
        taken = jg_max(taken - jg_max(suspect->parts.shared + suspect->parts.tmpfs - shared, 0), 0);
        figures->corrected_pid = suspect->last.pid;
        figures->corrected_peak = suspect->charge + shared + taken;
        figures->largest_process =
            jg_max(figures->largest_process, suspect->last.anonymous + shared + taken);
        if (suspect->last.is_main)
            figures->main_peak = jg_max(figures->main_peak, figures->corrected_peak);
        raise_peak(estimate, jg_min(suspect->level + taken, estimate->ceiling), JG_PEAK_INFERRED,
                   suspect->parts);
    }
    raise_peak(estimate, jg_min(jg_departed_total(&estimate->departed), estimate->ceiling),
               JG_PEAK_INFERRED, figures->peak_parts);
}

static void raise_process_peaks(struct jg_estimate *estimate, const struct jg_counters *counters)
{
    struct jg_memory_figures *figures = &estimate->figures;
    JG_EACH_ITEM (reading, &counters->processes, const struct jg_process_reading) {
        struct jg_process *process = jg_process_find(&estimate->processes, reading->id);
        if (!process)
            continue;
        int64_t shared = jg_estimate_shared_in(estimate, reading);
        process->peak = jg_max(process->peak, process->charge - process->freed + shared);
        figures->largest_process =
            jg_max(figures->largest_process, reading->anonymous - process->lazy + shared);
        if (reading->is_main)
            figures->main_peak = jg_max(figures->main_peak, process->peak);
    }
    figures->largest_process = jg_min(figures->largest_process, figures->peak);
    figures->main_peak = jg_min(figures->main_peak, figures->peak);
}

int64_t jg_estimate_shared_in(const struct jg_estimate *estimate,
                              const struct jg_process_reading *process)
{
    /* Its own counter has a page once for each mapping of it. */
    const struct jg_parts *parts = &estimate->figures.parts;
    return jg_min(process->shared, parts->shared + parts->tmpfs) +
           jg_min(process->huge, parts->huge);
}

void jg_estimate_take_looks(struct jg_estimate *estimate, const struct jg_counters *counters,
                            const struct jg_evidence *evidence)
{
    const struct jg_objects_reading *objects = &evidence->objects;
    if (evidence->forks.size > 0) {
        jg_families_take_looks(&estimate->families, &estimate->processes, &evidence->forks);
        charge(estimate);
    }
    estimate->objects.revealed += objects->grown;
    if (objects->is_look)
        learn(&estimate->objects, estimate->object_hint, 0, counters->to_us);
    estimate->object_hint = objects->is_look ? 0 : jg_max(estimate->object_hint - objects->grown, 0);
    estimate->gap.objects_before = jg_parts_sum(estimate->shared.sure);
    jg_shared_take(&estimate->shared, objects, survey_processes(estimate).resident);
    estimate->costs.uses_hugetlb |= objects->huge > 0;
    estimate->has_objects |= jg_parts_sum(estimate->shared.sure) + objects->closed_room >= SMALL_OBJECTS_KIB;
}

void jg_estimate_take_evidence(struct jg_estimate *estimate, const struct jg_counters *counters,
                               const struct jg_evidence *evidence)
{
    struct jg_memory_figures *figures = &estimate->figures;
    const struct jg_shared *shared = &estimate->shared;
    const struct jg_gap *gap = &estimate->gap;
    const struct jg_objects_reading *objects = &evidence->objects;

    if (evidence->rollups.size > 0) {
        jg_families_check(&estimate->families, &estimate->processes, &evidence->rollups);
        jg_lazy_take_rollups(&estimate->processes, &evidence->rollups);
        charge(estimate);
    }
    int64_t revealed = jg_max(private_kib(estimate) + estimate->anonymous.more.most - gap->anonymous_unlooked, 0);
    if (evidence->forks.size > 0)
        learn(&estimate->forks, estimate->fork_faults, revealed, counters->to_us);
    estimate->fork_faults = evidence->forks.size > 0 ? 0 : estimate->fork_faults;
    struct survey survey = survey_processes(estimate);

    struct jg_parts parts = shared->sure;
    int64_t level = private_kib(estimate) + jg_parts_sum(parts);
    struct jg_guess with_guesses = {
        level + estimate->anonymous.more.likely + shared->queued.likely + shared->left.likely,
        level + estimate->anonymous.more.most + shared->queued.most + shared->left.most +
            shared->sampling_error + estimate->lazy.stale};
    /* A file that was growing and is gone had probably taken the last writes. */
    int64_t last_writes = estimate->objects_grew && objects->lost > 0
                              ? jg_max(gap->written + gap->beyond - objects->grown, 0)
                              : 0;
    int64_t likely_top = estimate->level.likely + gap->likely + last_writes;
    estimate->objects_grew = objects->grown >= SMALLEST_DOUBT_KIB;

    struct jg_group *group = &estimate->group;
    jg_group_take(group, &evidence->group, counters, private_kib(estimate),
                  parts.shared + parts.tmpfs);
    if (group->counts) {
        /* The job may map what another group is charged for. */
        int64_t foreign =
            jg_max(parts.shared + parts.tmpfs - group->shared - tolerance_of(estimate), 0);
        int64_t besides = parts.huge + foreign;
        int64_t marked = evidence->group.lazy > tolerance_of(estimate) ? evidence->group.lazy : 0;
        int64_t taken_back = jg_max(marked - estimate->lazy.freed - estimate->lazy.unchecked, 0);
        level = group->level + besides + taken_back;
        parts.shared = jg_min(parts.shared + shared->left.most, group->shared + foreign);
        parts.tmpfs = group->shared + foreign - parts.shared;
        with_guesses = (struct jg_guess){level, level - taken_back + jg_max(marked - estimate->lazy.freed + estimate->lazy.stale, 0)};
        bound_by_group(estimate, counters, evidence, level, besides);
        estimate->ceiling = jg_max(figures->possible_peak, level);
        raise_peak(estimate, level, JG_PEAK_FROM_CGROUP, parts);
        raise_peak(estimate, group->top.likely + jg_min(parts.huge, figures->parts.huge),
                   JG_PEAK_FROM_CGROUP, figures->parts);
    } else {
        bound_by_processes(estimate, counters, evidence, gap->objects_before, revealed);
        estimate->ceiling = INT64_MAX;
        raise_peak(estimate, level, JG_PEAK_FROM_PROCESSES, parts);
        struct jg_parts guessed = {parts.shared + shared->left.likely,
                                   parts.tmpfs + shared->queued.likely, parts.huge};
        raise_peak(estimate, with_guesses.likely, JG_PEAK_INFERRED, guessed);
    }
    raise_peak(estimate, jg_min(likely_top, estimate->ceiling), JG_PEAK_INFERRED, figures->parts);
    raise_bound(estimate, with_guesses.most);
    estimate->read_peak = jg_max(estimate->read_peak, level);
    figures->level = level;
    figures->parts = parts;
    estimate->level = with_guesses;
    take_largest_reaped(estimate, counters->largest_reaped);
    raise_process_peaks(estimate, counters);
    estimate->has_started = true;
}

bool jg_estimate_has_doubts(const struct jg_estimate *estimate)
{
    return jg_max(estimate->anonymous.doubt, estimate->object_hint) >= tolerance_of(estimate);
}

void jg_estimate_conclude(struct jg_estimate *estimate)
{
    const struct jg_open_doubt *forks = &estimate->forks;
    if (!estimate->group.counts)
        raise_bound(estimate, jg_min(forks->top + credible(forks, estimate->anonymous.doubt),
                                     forks->top_with));
}

void jg_estimate_free(struct jg_estimate *estimate)
{
    jg_buffer_free(&estimate->processes);
    jg_buffer_free(&estimate->families);
}
