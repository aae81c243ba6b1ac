#include "collect/memory/estimate/gap.h"

/* A gap this long can hide a state that lasts. */
#define LONG_GAP_US (200 * JG_MILLISECOND)

enum {
    /* A parent sleeps at least once for each child that it runs in turn, and a few times anyway. */
    SLEEPS_BESIDES_CHILDREN = 5,
    FAULTS_TO_END = 4,
    /* Every program that starts reads some of its libraries. */
    READ_BY_A_PROGRAM_KIB = 3,
    READ_BY_FEW_PROGRAMS_KIB = 8,
    /* No core writes to a file faster than 8 GB/s. */
    FASTEST_WRITE_KIB_PER_US = 8,
    SMALL_KIB = 512,
    /* It can take this long merely to wake and sleep again. */
    WAKING_US = 500,
};

/* Sums for the guess at what the job held in the gap. */
struct tally {
    int64_t spikes, falls;
    int64_t room; /* by which those that vanished were smaller than the largest process so far */
    bool has_old; /* one has ended that was not forked in the previous gap */
    bool has_running;
    bool has_climber; /* a spike was under way at the previous reading, when all coexisted */
    int64_t climbers, climbers_charge, kib_per_fault, unfilled; /* of those that vanished */
    int64_t sleeps, largest_reaper; /* of the processes that have waited for a child */
    int64_t system_us, freeing_us;
    int64_t unmapped_shared; /* the most that a process could map without adding a page */
};

static void sweep(struct jg_estimate *estimate)
{
    size_t kept = 0;
    struct jg_process *all = JG_ITEMS(&estimate->processes, struct jg_process);
    JG_EACH_ITEM (process, &estimate->processes, struct jg_process) {
        process->top = process->began_with = process->now.anonymous;
        process->changed = 0;
        if (!process->now.has_ended && &all[kept++] != process)
            all[kept - 1] = *process;
    }
    estimate->processes.size = kept * sizeof *all;
}

static struct jg_process *add_process(struct jg_estimate *estimate,
                                      const struct jg_process_reading *reading)
{
    struct jg_process fresh = {.now = *reading, .climb.kib_per_fault = estimate->costs.page_kib};
    jg_buffer_add(&estimate->processes, &fresh, sizeof fresh);
    struct jg_process *process = jg_process_find(&estimate->processes, reading->id);
    struct jg_process *origin = jg_process_find(&estimate->processes, reading->origin);
    const struct jg_process *replaced = jg_process_find(&estimate->processes, reading->replaces);
    if (process && replaced)
        process->climb.freeing_us = jg_page_table_us(replaced->top);
    if (process && origin) {
        jg_family_join(&estimate->families, process, origin, estimate->costs.page_kib);
        jg_lazy_inherit(process, origin);
        estimate->unchecked_copies += process->doubt;
    }
    if (process && !process->family)
        process->now = (struct jg_process_reading){.id = reading->id};
    return process;
}

static void raise_own_peaks(struct jg_estimate *estimate, struct jg_process *process,
                            const struct jg_process_reading *before, int64_t spike)
{
    struct jg_memory_figures *figures = &estimate->figures;
    int64_t shared = jg_min(before->shared + before->huge, estimate->figures.level);
    process->peak = jg_max(process->peak, process->charge - process->freed + spike + shared);
    figures->largest_process = jg_max(figures->largest_process, before->anonymous + spike + shared);
}

static void consider_candidate(struct jg_estimate *estimate, const struct jg_process *process,
                               const struct jg_process_reading *last,
                               const struct jg_counters *counters, int64_t faults, bool has_few)
{
    struct jg_exited_candidate candidate = {.last = *last,
                                            .level = estimate->level.likely,
                                            .parts = estimate->figures.parts,
                                            .charge = process->charge,
                                            .small_kib = (faults + counters->hidden_faults) *
                                                         counters->page_kib,
                                            .climb = process->climb};
    int64_t likely_faults = faults + (has_few ? counters->hidden_faults : 0);
    candidate.reach = jg_resident_kib(last) + likely_faults * process->climb.kib_per_fault;
    if (last->id)
        jg_exited_consider(&estimate->exited.likeliest, &candidate);
    candidate.reach =
        jg_resident_kib(last) +
        jg_most_from_faults(&estimate->costs, faults + counters->hidden_faults,
                            process->now.system_us + counters->hidden_system_us + JG_CLOCK_TICK_US);
    jg_exited_consider(&estimate->exited.widest, &candidate);
}

static void take_process(struct jg_estimate *estimate, const struct jg_process_reading *reading,
                         const struct jg_counters *counters, struct tally *tally, bool has_few)
{
    struct jg_gap *gap = &estimate->gap;
    struct jg_process *process = jg_process_find(&estimate->processes, reading->id);
    bool is_new = !process;
    process = is_new && !reading->has_ended ? add_process(estimate, reading) : process;
    if (!process)
        return;
    struct jg_process_reading before = process->now;
    estimate->costs.uses_hugetlb |= reading->huge > 0;
    process->climb.is_climbing &= process->read_us == counters->from_us;
    bool was_climbing = process->climb.is_climbing;
    struct jg_step step = jg_step_between(&before, reading, &process->climb, &estimate->costs);
    if (counters->is_attaching)
        step = (struct jg_step){.growth = step.growth,
                                .gain = jg_max(step.growth, 0),
                                .unexplained = process->family ? step.unexplained : 0};
    process->now = *reading;
    process->read_us = counters->to_us;
    process->top = before.anonymous + step.gain;
    if (process->family) {
        int64_t dropped = jg_max(-step.growth, 0);
        gap->dropped_by_forks += dropped;
        estimate->unchecked_copies += jg_min(step.unexplained, process->common);
        estimate->forks.suggested += step.unexplained + (reading->has_ended ? 0 : dropped);
    }
    jg_step_remember(&step, &before, reading, &process->climb, &estimate->costs);
    jg_family_step(&estimate->families, process, &step);
    jg_lazy_step(process, &before, &step, estimate->costs.gap_us);
    int64_t mapped = jg_shared_step(&estimate->shared, &before, reading, &step);
    int64_t filled = jg_max(mapped, 0) + step.unexplained;

    /* A new program takes the place of the old, and a fork has pages that cost it no fault. */
    const struct jg_process *replaced = jg_process_find(&estimate->processes, reading->replaces);
    int64_t gain = jg_max(step.gain - (replaced ? replaced->charge : 0), 0);
    if (is_new && reading->is_fork && !process->family)
        gain =
            jg_min(gain, jg_most_from_faults(&estimate->costs, reading->faults, reading->cpu_us));
    int64_t fall =
        jg_min(jg_max(-step.growth, 0), reading->has_ended ? process->charge : INT64_MAX);
    gap->gain += counters->is_attaching ? 0 : gain;
    gap->spikes += step.gain - jg_max(step.growth, 0);
    gap->falls += fall;
    gap->beyond += step.beyond;
    gap->in_brief_mappings += step.in_brief_mappings;
    gap->mapped += jg_max(mapped, 0);
    gap->hugetlb_has_moved |= reading->huge != before.huge;
    gap->unmapped += jg_max(-mapped, 0);
    gap->system_us += reading->faults * counters->page_kib < SMALL_KIB && step.system_us > WAKING_US
                          ? step.system_us
                          : 0;
    gap->filled += filled;
    bool is_still = !reading->is_running || reading->has_ended;
    gap->forks_have_settled &= is_still || !process->family || process->changed < SMALL_KIB;
    gap->objects_have_settled &= is_still || filled < SMALL_KIB;

    int64_t spike = jg_max(step.spike - jg_max(tally->unmapped_shared - before.shared, 0), 0);
    if (spike > 0)
        raise_own_peaks(estimate, process, &before, spike);
    tally->has_running |= !is_still;
    tally->spikes += spike;
    tally->falls += spike > 0 ? 0 : fall;
    tally->has_climber |= was_climbing && step.growth < 0;
    tally->system_us += jg_min(reading->cpu_us, reading->system_us + JG_CLOCK_TICK_US);
    estimate->exited.largest_resident =
        jg_max(estimate->exited.largest_resident, reading->high_water);
    if (!reading->has_ended)
        return;
    consider_candidate(estimate, process, &before, counters, reading->faults, has_few);
    gap->has_vanished |= reading->faults == 0 && before.is_running;
    gap->oversize += step.oversize;
    tally->has_old |= !before.origin;
    if (reading->faults == 0)
        tally->room += jg_max(estimate->costs.largest_resident - jg_resident_kib(&before), 1);
    tally->freeing_us += jg_page_table_us(jg_resident_kib(&before));
    if (was_climbing && reading->faults == 0) {
        tally->climbers++;
        tally->unfilled += process->climb.unfilled;
        tally->climbers_charge += process->charge;
        tally->kib_per_fault = jg_max(tally->kib_per_fault, process->climb.kib_per_fault);
    }
}

/* The most that the page faults of processes which ended unread can have brought in huge pages. */
static int64_t hidden_in_huge_pages(const struct jg_estimate *estimate,
                                    const struct jg_counters *counters, const struct tally *tally)
{
    const struct jg_fault_costs *costs = &estimate->costs;
    int64_t faults = counters->hidden_faults;
    int64_t system_us = counters->hidden_system_us - tally->freeing_us;
    /* Each may have been a fork, which takes long to end or to call exec. */
    int64_t forks_us = jg_page_table_us(tally->largest_reaper) * jg_max(tally->sleeps, 1);
    /* Programs that copy files spend theirs on that, up to a microsecond for each KiB. */
    int64_t copying_us = costs->uses_huge_pages ? 0 : jg_min(counters->read, counters->written) * 2;
    int64_t spare_us = system_us - forks_us - copying_us - JG_CLOCK_TICK_US;
    int64_t kib = jg_most_from_faults(costs, faults, spare_us) - faults * costs->page_kib;
    /* A fork needs only milliseconds to fill huge pages and end. */
    if (costs->uses_huge_pages && !tally->has_old && counters->read < READ_BY_A_PROGRAM_KIB)
        kib = jg_max(
            kib, jg_most_in_a_tick(costs, faults - FAULTS_TO_END * estimate->gap.ended, system_us));
    return jg_max(kib, jg_min(faults * (tally->kib_per_fault - costs->page_kib),
                              tally->climbers * costs->gap_us * JG_FASTEST_KIB_PER_US));
}

/* Of the processes that ended unread, only their faults are left. */
static void take_hidden(struct jg_estimate *estimate, const struct jg_counters *counters,
                        const struct tally *tally, bool has_few)
{
    struct jg_gap *gap = &estimate->gap;
    const struct jg_fault_costs *costs = &estimate->costs;
    int64_t faults = counters->hidden_faults, small = faults * costs->page_kib;
    if (faults == 0 || counters->is_attaching)
        return;
    /* Where none that we knew has vanished and no program was started, they were forks. */
    int64_t room = tally->room > 0
                       ? tally->room
                       : costs->largest_resident -
                             (counters->read < READ_BY_A_PROGRAM_KIB ? tally->largest_reaper : 0);
    int64_t huge = hidden_in_huge_pages(estimate, counters, tally);
    gap->hidden = small + (costs->uses_hugetlb ? huge : jg_clamp(room, 0, huge));
    gap->oversize += small + huge - gap->hidden;
    gap->filled += costs->uses_hugetlb ? gap->hidden : small;
    estimate->shared.leaving += costs->uses_hugetlb ? gap->hidden : small;
    struct jg_process unread = {.climb.kib_per_fault = counters->page_kib};
    consider_candidate(estimate, &unread, &unread.now, counters, 0, has_few);

    if (!has_few || (tally->climbers == 0 && counters->read > READ_BY_FEW_PROGRAMS_KIB))
        return;
    int64_t taken = jg_clamp(faults * tally->kib_per_fault, small,
                             jg_min(gap->hidden, small + tally->unfilled));
    int64_t count = tally->climbers > 0                    ? tally->climbers
                    : estimate->costs.gap_us > LONG_GAP_US ? jg_max(tally->sleeps, 1)
                                                           : 1;
    int64_t others = estimate->level.likely + gap->likely_rise - tally->climbers_charge;
    int64_t together = tally->climbers_charge + jg_max(taken - tally->unmapped_shared, 0);
    int64_t total =
        jg_exited_add(&estimate->exited, others, together, count, estimate->figures.parts);
    gap->likely_rise = jg_max(gap->likely_rise, total - estimate->level.likely);
}

/* Uses up a credit, which grows by `arrived` and lapses in a gap in which nothing arrives. */
static int64_t less_credit(int64_t kib, int64_t *credit, int64_t arrived)
{
    int64_t available = *credit + arrived;
    *credit = arrived > 0 ? jg_max(available - kib, 0) : 0;
    return jg_max(kib - available, 0);
}

static void take_writes(struct jg_estimate *estimate, const struct jg_counters *counters,
                        const struct tally *tally)
{
    struct jg_gap *gap = &estimate->gap;
    struct jg_write_credit *credit = &estimate->credit;
    int64_t system_us = tally->system_us + counters->hidden_system_us +
                        (counters->hidden_faults ? JG_CLOCK_TICK_US : 0);
    gap->could_take = system_us * JG_FASTEST_KIB_PER_US;
    int64_t most = system_us * FASTEST_WRITE_KIB_PER_US;
    int64_t written = less_credit(counters->written, &credit->on_disk, counters->disk_written);
    int64_t in_files = jg_min(written, credit->in_files);
    credit->in_files -= in_files;
    written -= in_files;
    int64_t unread = less_credit(written, &credit->read, counters->read);
    gap->written = jg_min(written, most);
    /* Faster than that, it went to /dev/null or the like. */
    gap->unread = unread <= most ? unread : 0;
}

void jg_gap_take(struct jg_estimate *estimate, const struct jg_counters *counters)
{
    struct jg_gap *gap = &estimate->gap;
    *gap = (struct jg_gap){.fork_doubt = estimate->anonymous.doubt,
                           .unfound = estimate->unfound.mapped,
                           .unsure_objects = jg_shared_unsure(&estimate->shared),
                           .objects = jg_parts_sum(estimate->shared.sure),
                           .forks_have_settled = true,
                           .objects_have_settled = true};
    estimate->costs.page_kib = counters->page_kib;
    estimate->costs.gap_us = counters->to_us - counters->from_us;
    estimate->costs.largest_resident = estimate->exited.largest_resident;
    sweep(estimate);

    struct tally tally = {.unmapped_shared = estimate->figures.parts.shared +
                                             estimate->figures.parts.tmpfs +
                                             estimate->shared.queued.most};
    JG_EACH_ITEM (reading, &counters->processes, const struct jg_process_reading) {
        gap->ended += reading->has_ended;
        tally.largest_reaper =
            jg_max(tally.largest_reaper, reading->has_reaped ? reading->anonymous : 0);
        tally.sleeps += reading->has_reaped ? reading->sleeps : 0;
    }
    bool has_few = tally.sleeps <= gap->ended + SLEEPS_BESIDES_CHILDREN;
    JG_EACH_ITEM (reading, &counters->processes, const struct jg_process_reading)
        take_process(estimate, reading, counters, &tally, has_few);
    JG_EACH_ITEM (reading, &counters->processes, const struct jg_process_reading) {
        struct jg_process *process =
            reading->has_ended ? jg_process_find(&estimate->processes, reading->id) : NULL;
        if (process)
            jg_family_leave(&estimate->families, &estimate->processes, process);
    }
    gap->likely_rise = tally.spikes - (tally.has_climber ? 0 : tally.falls);
    tally.largest_reaper =
        tally.largest_reaper > 0 ? tally.largest_reaper : estimate->figures.largest_process;
    take_hidden(estimate, counters, &tally, has_few);
    take_writes(estimate, counters, &tally);
    gap->system_us += counters->hidden_faults * counters->page_kib < SMALL_KIB * 2
                          ? counters->hidden_system_us
                          : 0;
    /* Reading or writing a KiB takes under a microsecond. */
    gap->system_us =
        jg_max(gap->system_us - counters->written - counters->read - counters->disk_written, 0);
    gap->objects_have_settled &= gap->written < SMALL_KIB || !tally.has_running;
}
