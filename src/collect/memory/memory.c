#include "collect/memory/memory.h"

#include <stdlib.h>

#include "base/text.h"
#include "collect/allocation/allocation.h"
#include "collect/memory/estimate/needs.h"
#include "collect/memory/sources/forks.h"
#include "collect/memory/sources/rollup.h"

/* No rollup is begun that should take longer, so the limit of 50 ms holds on a slow day too. */
#define LONGEST_ROLLUP_US (25 * JG_MILLISECOND)
#define LONGEST_ON_CREDIT_US (5 * JG_MILLISECOND)
#define MEASURE_EVERY_US (2 * JG_SECOND)
#define BRINK_GAP_US JG_SECOND

enum {
    /* A job that writes less in a gap has stopped filling its folders. */
    LOGGED_KIB = 16,
    ROLLUP_KIB_PER_US = 80,
    NOTABLE_TOLERANCES = 10,
    /* Measuring so many files takes less than reading one process does. */
    FEW_FILES = 4,
    PAUSE_PER_WALK = 20,
    /* A look that finds something is charged this part of its cost. */
    DISCOUNT = 4,
    MOST_PEAK_OBJECTS = 32,
    /* A walk is in vain if it finds less than this part of what the job wrote. */
    FRUITFUL_WALK_PARTS = 4,
};

void jg_memory_open(struct jg_memory_meter *meter, const struct jg_target *target,
                    int64_t began_unix_us)
{
    /* Together these take 0.12% of a core in the long run, and 0.05% of the job's CPU time. */
    *meter = (struct jg_memory_meter){
        .forks_budget = {.most = 300 * JG_MILLISECOND, .us_per_unit = 2500},
        .objects_budget = {.most = 200 * JG_MILLISECOND, .us_per_unit = 2500},
        .files_budget = {.most = 200 * JG_MILLISECOND, .us_per_unit = 5000},
        .rollup_budget = {.most = 300 * JG_MILLISECOND, .us_per_unit = 5000},
        /* For time in which we may block the job's mmap calls. It starts nearly spent. */
        .stall_budget = {.most = LONGEST_ROLLUP_US,
                         .us_per_unit = 2500,
                         .spent = LONGEST_ROLLUP_US - 2 * JG_MILLISECOND}};
    meter->objects.job_files.began_unix_us = meter->objects.finder.began_unix_us = began_unix_us;
    jg_own_cgroup_open(&meter->cgroup, &target->resources->cgroups.places.of[JG_MEMORY_CONTROLLER]);
}

/* The last third of a budget is kept for looks that decide the peak. */
static bool can_afford(struct jg_budget *budget, enum jg_need need, int64_t now_us)
{
    int64_t left_us = jg_budget_left(budget, now_us);
    budget->spent = jg_min(budget->spent, 2 * budget->most);
    return need == JG_URGENT ||
           (need != JG_NOT_NEEDED && left_us > budget->most / 3 * (JG_DECISIVE - need));
}

static int64_t own_cpu_us(void)
{
    return jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
}

static struct jg_process *process_of(const struct jg_memory_meter *meter,
                                     const struct jg_member *member)
{
    return jg_process_find(&meter->estimate.processes, member->space.id);
}

static int by_id(const void *a, const void *b)
{
    return JG_COMPARE((*(struct jg_member *const *)a)->space.id,
                      (*(struct jg_member *const *)b)->space.id);
}

static void look_at_family(struct jg_memory_meter *meter, struct jg_members *members,
                           int64_t number)
{
    JG_AUTO_BUFFER family = {0};
    JG_EACH_MEMBER (member, members) {
        const struct jg_process *process = process_of(meter, member);
        if (process && process->family == number)
            jg_buffer_add(&family, &member, sizeof(struct jg_member *));
    }
    if (family.size == 0)
        return;
    jg_buffer_sort(&family, sizeof(struct jg_member *), by_id);
    jg_forks_look(members, &family, &meter->evidence.forks);
}

static void look_at_forks(struct jg_memory_meter *meter, struct jg_members *members)
{
    const struct jg_buffer *families = &meter->estimate.families;
    int64_t started_us = own_cpu_us(), number = 0;
    JG_EACH_ITEM (family, families, const struct jg_family) {
        if (++number && family->size > 1 && family->doubt > 0)
            look_at_family(meter, members, number);
    }
    meter->forks_budget.spent += own_cpu_us() - started_us;
    JG_EACH_ITEM (look, &meter->evidence.forks, const struct jg_fork_reading) {
        if (!jg_known(look->common) && look->anonymous > 0)
            members->target->note(members->target->context, "memory",
                                  "jobgauge may not read the page tables of a forked process. "
                                  "Pages that this process copied from its parent are missing from "
                                  "the peak, and count only in the upper bound.");
    }
}

/* Files that are gone must not count toward a new peak, so there they are measured at any cost.
 * Returns whether a notable one has vanished, which another process may still hold. */
static bool measure_files(struct jg_memory_meter *meter)
{
    bool is_costly =
        JG_ITEM_COUNT(&meter->objects.job_files.files, struct jg_tmpfs_file) > FEW_FILES;
    if (is_costly && !jg_is_at_new_peak(&meter->estimate) &&
        !can_afford(&meter->files_budget, JG_DECISIVE, meter->budget_clock_us))
        return false;
    int64_t started_us = is_costly ? own_cpu_us() : 0;
    int64_t lost_kib = jg_objects_measure(&meter->objects);
    meter->files_budget.spent +=
        is_costly ? (own_cpu_us() - started_us) / (lost_kib > 0 ? DISCOUNT : 1) : 0;
    return lost_kib >= jg_estimate_tolerance(&meter->estimate);
}

static void walk_folders(struct jg_memory_meter *meter, const struct jg_ledger *ledger)
{
    const struct jg_counters *counters = &meter->counters.counters;
    struct jg_job_files *job_files = &meter->objects.job_files;
    int64_t written_kib = ledger->tree.of[JG_COUNT_IO_WRITTEN] / JG_KIB;
    int64_t unwalked_kib = written_kib - job_files->written_at_walk_kib;
    /* Each walk in vain doubles what it takes, so that those beyond the budget stay few. */
    int64_t notable_kib = NOTABLE_TOLERANCES * jg_estimate_tolerance(&meter->estimate)
                          << jg_min(meter->vain_walks, 16);
    bool has_stopped = meter->estimate.gap.written < LOGGED_KIB;
    bool is_urgent = has_stopped && unwalked_kib >= notable_kib;
    enum jg_need need = counters->is_last || is_urgent           ? JG_URGENT
                        : has_stopped                            ? JG_DECISIVE
                        : counters->to_us >= meter->next_walk_us ? JG_USEFUL
                                                                 : JG_NOT_NEEDED;
    if (!job_files->is_walk_due || !can_afford(&meter->files_budget, need, meter->budget_clock_us))
        return;
    int64_t started_us = own_cpu_us();
    int64_t grown_kib = jg_walk_folders(job_files, written_kib);
    if (is_urgent)
        meter->vain_walks =
            grown_kib >= unwalked_kib / FRUITFUL_WALK_PARTS ? 0 : meter->vain_walks + 1;
    int64_t cost_us = own_cpu_us() - started_us;
    meter->files_budget.spent += cost_us;
    meter->next_walk_us = counters->to_us + PAUSE_PER_WALK * cost_us;
}

/* Any run may have been an fallocate(), but a look after each would cost more than a brief run. */
static bool must_look_at_objects(const struct jg_memory_meter *meter,
                                 const struct jg_ledger *ledger)
{
    const struct jg_estimate *estimate = &meter->estimate;
    int64_t tolerance = jg_estimate_tolerance(estimate);
    return meter->must_look_at_objects &&
           (estimate->unfound.mapped + estimate->unfound.written >= tolerance ||
            (estimate->objects.suggested >= tolerance &&
             ledger->tree.of[JG_COUNT_SYSTEM_US] > meter->system_at_look_us));
}

static void read_objects(struct jg_memory_meter *meter, struct jg_members *members,
                         const struct jg_ledger *ledger)
{
    struct jg_objects *objects = &meter->objects;
    enum jg_need need = meter->counters.counters.is_attaching || must_look_at_objects(meter, ledger)
                            ? JG_URGENT
                            : jg_need_for_objects(&meter->estimate);
    if (measure_files(meter) && need < JG_NEEDED)
        need = JG_NEEDED;
    bool looks = can_afford(&meter->objects_budget, need, meter->budget_clock_us);
    int64_t cost_us = 0;
    if (looks) {
        int64_t started_us = own_cpu_us();
        jg_objects_look(objects, members);
        meter->system_at_look_us = ledger->tree.of[JG_COUNT_SYSTEM_US];
        cost_us = own_cpu_us() - started_us;
    }
    objects->job_files.is_walk_due |=
        objects->job_files.has_folders && (looks || meter->estimate.gap.written > 0);
    walk_folders(meter, ledger);
    jg_objects_add_up(objects, &ledger->tree, looks);
    meter->evidence.objects = objects->reading;
    bool has_found = objects->reading.grown >= jg_estimate_tolerance(&meter->estimate);
    meter->objects_budget.spent += has_found ? cost_us / DISCOUNT : cost_us;
}

/* A rollup holds up the process's mmap calls. It gets one on credit if that is decisive or it seems
 * to make none, and more if it sleeps, or the job is known to free lazily. */
static int64_t stall_reserve_us(const struct jg_memory_meter *meter,
                                const struct jg_process *process, const struct jg_member *member,
                                int64_t cost_us, bool is_decisive)
{
    if (!member->touched || ((process->is_calm || is_decisive) && meter->estimate.frees_lazily))
        return -LONGEST_ROLLUP_US;
    return is_decisive || (process->is_calm && cost_us <= LONGEST_ON_CREDIT_US) ? 0 : cost_us;
}

/* Returns false if it is put off. `machine_kib` is read at most once for all processes. */
static bool read_rollup(struct jg_memory_meter *meter, struct jg_members *members,
                        struct jg_member *member, int64_t *machine_kib)
{
    const struct jg_estimate *estimate = &meter->estimate;
    const struct jg_process *process = process_of(meter, member);
    struct jg_buffer *rollups = &meter->evidence.rollups;
    int64_t now_us = estimate->now_us, tolerance = jg_estimate_tolerance(estimate);
    int64_t cost_us = jg_memory_resident(&member->memory) / ROLLUP_KIB_PER_US;
    enum jg_need need = process ? jg_need_for_rollup(estimate, process, rollups) : JG_NOT_NEEDED;
    if (need == JG_NOT_NEEDED || cost_us > LONGEST_ROLLUP_US)
        return true;
    if (!can_afford(&meter->rollup_budget, JG_DECISIVE, now_us))
        return false;

    int64_t started_us = own_cpu_us();
    *machine_kib = jg_known(*machine_kib) ? *machine_kib : jg_machine_lazy_kib(&members->text);
    int64_t freed_kib = *machine_kib - member->space.machine_lazy_kib;
    bool is_decisive = jg_known(*machine_kib) && jg_is_at_new_peak(estimate) &&
                       freed_kib > NOTABLE_TOLERANCES * tolerance;
    bool has_read = true, has_stalled = false;
    if (jg_known(*machine_kib) && freed_kib < JG_KIB && !estimate->frees_lazily &&
        estimate->anonymous.more.most < tolerance) {
        struct jg_rollup_reading none = {member->space.id, .proportional = JG_UNKNOWN};
        jg_buffer_add(rollups, &none, sizeof none);
    } else if ((is_decisive || can_afford(&meter->rollup_budget, need, now_us)) &&
               jg_budget_left(&meter->stall_budget, now_us) >=
                   stall_reserve_us(meter, process, member, cost_us, is_decisive)) {
        has_stalled = jg_rollup_read(members, member, rollups);
        member->space.machine_lazy_kib = jg_max(*machine_kib, 0);
    } else {
        has_read = false;
    }
    cost_us = own_cpu_us() - started_us;
    meter->rollup_budget.spent += cost_us;
    meter->stall_budget.spent += has_stalled ? cost_us : 0;
    return has_read;
}

static void look_at_mapped_files(struct jg_memory_meter *meter, const struct jg_members *members)
{
    bool is_settled = meter->moved_kib < JG_KIB;
    if (!meter->files.is_look_due ||
        !can_afford(&meter->forks_budget, is_settled ? JG_NEEDED : JG_USEFUL,
                    meter->budget_clock_us))
        return;
    int64_t started_us = own_cpu_us();
    jg_mapped_files_look(&meter->files, members);
    meter->forks_budget.spent += own_cpu_us() - started_us;
}

static void keep_peak_objects(struct jg_memory_meter *meter)
{
    jg_buffer_clear(&meter->peak_objects);
    JG_EACH_ITEM (object, &meter->objects.all, const struct jg_object) {
        if (object->kib >= JG_KIB)
            jg_buffer_add(&meter->peak_objects, object, sizeof *object);
    }
}

bool jg_memory_update(struct jg_memory_meter *meter, struct jg_members *members,
                      const struct jg_ledger *ledger, const struct jg_memory_tick *tick)
{
    struct jg_estimate *estimate = &meter->estimate;
    struct jg_counters *counters = &meter->counters.counters;
    struct jg_evidence *evidence = &meter->evidence;
    int64_t now_us = tick->to_us;
    /* Others may delete the job's files, and the kernel may swap. */
    bool is_due = tick->has_changes || now_us - meter->measured_us >= MEASURE_EVERY_US;
    enum jg_change change =
        is_due ? JG_ANY_CHANGE : jg_counters_compare(&meter->counters, members, ledger);
    if (change == JG_NO_CHANGE && !meter->is_look_due)
        return false;
    meter->budget_clock_us = now_us + ledger->tree.of[JG_COUNT_CPU_US] / 2;
    counters->from_us = tick->from_us;
    counters->to_us = now_us;
    counters->is_attaching = meter->counters.last_id == 0 && members->target->attached;
    counters->counting_us = jg_now_us() - tick->began_us;
    counters->is_last = tick->is_last;
    counters->largest_reaped = tick->largest_reaped_kib;
    jg_counters_gather(&meter->counters, members, ledger);
    if (change == JG_ANY_CHANGE || meter->cgroup.readings < 2) {
        evidence->group = jg_own_cgroup_read(&meter->cgroup, members, now_us,
                                             tick->is_last && ledger->hidden_faults == 0);
        meter->measured_us = now_us;
    }
    jg_estimate_take_counters(estimate, counters);

    read_objects(meter, members, ledger);
    jg_buffer_clear(&evidence->forks);
    bool reads_page_tables = !tick->is_at_brink || now_us - meter->page_tables_us >= BRINK_GAP_US;
    if (reads_page_tables)
        meter->page_tables_us = now_us;
    bool must_look_at_forks =
        meter->must_look_at_forks && estimate->anonymous.doubt >= jg_estimate_tolerance(estimate);
    if (reads_page_tables &&
        can_afford(&meter->forks_budget,
                   must_look_at_forks ? JG_URGENT : jg_need_for_forks(estimate),
                   meter->budget_clock_us))
        look_at_forks(meter, members);
    jg_estimate_take_looks(estimate, evidence);

    jg_buffer_clear(&evidence->rollups);
    bool has_all_rollups = true;
    int64_t machine_lazy_kib = JG_UNKNOWN;
    JG_EACH_MEMBER (member, members)
        has_all_rollups &=
            reads_page_tables && read_rollup(meter, members, member, &machine_lazy_kib);
    counters->duration_us = jg_now_us() - tick->began_us;
    int64_t highest_before = estimate->figures.highest_level;
    jg_estimate_take_evidence(estimate, counters, evidence);
    if (estimate->figures.highest_level > highest_before)
        keep_peak_objects(meter);
    meter->moved_kib = jg_moved_kib(estimate);
    jg_mapped_files_update(&meter->files, members);
    if (reads_page_tables)
        look_at_mapped_files(meter, members);
    jg_habits_update(&meter->habits, estimate, members, &meter->objects, &ledger->tree);
    meter->is_look_due = !has_all_rollups || jg_needs_a_look(estimate) ||
                         meter->files.is_look_due || meter->objects.job_files.is_walk_due;
    return true;
}

void jg_memory_start_anew(struct jg_memory_meter *meter)
{
    struct jg_estimate *estimate = &meter->estimate;
    estimate->figures.peak = estimate->figures.highest_level = estimate->figures.level;
    estimate->exited = (struct jg_exited){.largest_resident = estimate->exited.largest_resident};
    estimate->unfound.false_alarms = meter->vain_walks = 0;
    meter->files_budget.spent = 0;
}

int64_t jg_memory_of_member(const struct jg_memory_meter *meter, const struct jg_member *member)
{
    const struct jg_process *process = process_of(meter, member);
    return process ? process->charge - process->freed +
                         jg_estimate_shared_in(&meter->estimate, &process->now)
                   : 0;
}

int64_t jg_memory_peak_of_member(const struct jg_memory_meter *meter,
                                 const struct jg_member *member)
{
    const struct jg_process *process = process_of(meter, member);
    const struct jg_process *former =
        jg_process_find(&meter->estimate.processes, member->space.last_id);
    return jg_max(process ? process->peak : 0, former ? former->peak : 0);
}

static int largest_first(const void *a, const void *b)
{
    return JG_COMPARE(((const struct jg_object *)b)->kib, ((const struct jg_object *)a)->kib);
}

void jg_memory_describe_peak(const struct jg_memory_meter *meter, struct jg_peak *record)
{
    const struct jg_memory_figures *figures = &meter->estimate.figures;
    record->shared_kib = figures->peak_parts.shared;
    record->tmpfs_kib = figures->peak_parts.tmpfs;
    record->huge_kib = figures->peak_parts.huge;
    jg_text_copy(record->source, sizeof record->source, jg_peak_source_names[figures->source]);
    jg_buffer_clear(&record->objects);
    struct jg_object *objects = JG_ITEMS(&meter->peak_objects, struct jg_object);
    size_t count = JG_ITEM_COUNT(&meter->peak_objects, struct jg_object);
    if (count > 0)
        qsort(objects, count, sizeof *objects, largest_first);
    for (size_t i = 0; i < count && i < MOST_PEAK_OBJECTS; i++)
        jg_shared_object_put(
            &record->objects,
            &(struct jg_shared_object){(int64_t)objects[i].device,
                                       (int64_t)(objects[i].inode & INT64_MAX), objects[i].kib,
                                       jg_max(objects[i].whole_kib, objects[i].kib)});
}

void jg_memory_close(struct jg_memory_meter *meter)
{
    jg_estimate_free(&meter->estimate);
    jg_habits_free(&meter->habits);
    jg_own_cgroup_close(&meter->cgroup);
    jg_objects_close(&meter->objects);
    jg_buffer_free(&meter->counters.counters.processes);
    jg_buffer_free(&meter->evidence.forks);
    jg_buffer_free(&meter->evidence.rollups);
    jg_buffer_free(&meter->peak_objects);
}
