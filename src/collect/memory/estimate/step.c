#include "collect/memory/estimate/step.h"

#include "base/clock.h"

/* /proc gives system time in steps of this. */
#define CLOCK_TICK_US (10 * JG_MILLISECOND)

enum {
    /* The kernel maps this many pages of a file for one fault. */
    FAULT_AROUND_PAGES = 16,
    PAGE_TABLE_ENTRY_BYTES = 8,
    /* No core clears memory faster than 64 GB/s, so a huge page takes 32 us or more. A small one
     * takes 1 or 2, and freeing takes under 0.5. */
    FASTEST_KIB_PER_US = 64,
    MOST_SPEEDUP = 32, /* of huge pages over small ones, on a slow machine */
    SLOW_SMALL_FAULT_US = 8,
    SLOW_HUGE_KIB_PER_US = 4,
    SLOW_FREEING_KIB_PER_US = 8,
    EXIT_US = 2000,
    /* The kernel's counters are batched, so less than this proves nothing. */
    NOISE_KIB = 512,
};

int64_t jg_page_table_us(int64_t kib)
{
    return kib / SLOW_FREEING_KIB_PER_US;
}

static int64_t huge_page_kib(const struct jg_fault_costs *costs)
{
    return costs->page_kib * costs->page_kib * JG_KIB / PAGE_TABLE_ENTRY_BYTES;
}

/* Nothing counts a process's transparent huge pages, but they take time that small ones do not. */
static int64_t most_in_huge_pages(const struct jg_fault_costs *costs, int64_t faults,
                                  int64_t system_us)
{
    int64_t climb_us =
        jg_clamp(costs->climb_us / jg_max(costs->climb_faults, 1), 1, JG_MILLISECOND);
    int64_t spare_us = system_us - faults * jg_max(SLOW_SMALL_FAULT_US, 2 * climb_us);
    int64_t kib =
        jg_min(spare_us * FASTEST_KIB_PER_US, spare_us * MOST_SPEEDUP / climb_us * costs->page_kib);
    return jg_clamp(kib, 0, faults * huge_page_kib(costs));
}

int64_t jg_most_from_faults(const struct jg_fault_costs *costs, int64_t faults, int64_t system_us)
{
    return faults * costs->page_kib + most_in_huge_pages(costs, faults, system_us);
}

int64_t jg_anonymous_part(int64_t rise_kib, int64_t small_kib, bool uses_huge_pages)
{
    if (rise_kib <= small_kib || uses_huge_pages || rise_kib > 2 * FAULT_AROUND_PAGES * small_kib)
        return rise_kib;
    /* Each fault brought one anonymous page, or several of a file. */
    return jg_max((FAULT_AROUND_PAGES * small_kib - rise_kib) / (FAULT_AROUND_PAGES - 1), 0);
}

/* System time is sampled, so a process that computes all the time is now and then given a tick. */
static int64_t system_time_us(const struct jg_process_reading *before,
                              const struct jg_process_reading *after, const struct jg_climb *climb,
                              const struct jg_fault_costs *costs)
{
    bool computes = ((before->is_running && after->is_running) ||
                     after->cpu_us > jg_max(costs->gap_us / 2, 2 * CLOCK_TICK_US)) &&
                    2 * after->system_us < after->cpu_us;
    return computes && !climb->uses_huge_pages
               ? after->system_us - CLOCK_TICK_US
               : jg_min(after->cpu_us, after->system_us + CLOCK_TICK_US);
}

struct jg_step jg_step_between(const struct jg_process_reading *before,
                               const struct jg_process_reading *after, const struct jg_climb *climb,
                               const struct jg_fault_costs *costs)
{
    struct jg_step step = {.growth = after->anonymous - before->anonymous};
    int64_t grown = jg_max(step.growth, 0);
    int64_t grown_shared = jg_max(after->shared + after->huge - before->shared - before->huge, 0);
    int64_t small = after->faults * costs->page_kib -
                    jg_max(after->files - before->files, 0) / FAULT_AROUND_PAGES;
    /* Shared pages take a fault each when written, but not when read. */
    bool is_one_each = jg_distance(small, grown + grown_shared) < NOISE_KIB + small / 32;
    small = jg_max(small - grown_shared / (is_one_each ? 1 : FAULT_AROUND_PAGES), 0);
    step.is_in_small_pages = is_one_each && grown + grown_shared > NOISE_KIB;
    int64_t freed = jg_max(jg_resident_kib(before) - jg_resident_kib(after), 0);
    /* Shared memory is unmapped first, and then freed. */
    freed += jg_max(before->shared - after->shared, 0);
    int64_t known_us = (grown + grown_shared) / SLOW_HUGE_KIB_PER_US +
                       (climb->uses_huge_pages && climb->is_climbing ? 0 : jg_page_table_us(freed));
    known_us += climb->freeing_us + (after->has_ended && !climb->uses_huge_pages ? EXIT_US : 0);
    step.system_us = jg_max(system_time_us(before, after, climb, costs) - known_us, 0);
    int64_t huge = most_in_huge_pages(costs, after->faults, step.system_us);
    /* Faults that its growth in small pages needed cannot have been huge, however long they took.
     */
    if (!climb->uses_huge_pages || is_one_each)
        huge = jg_min(huge, jg_max(small - grown, 0) / costs->page_kib * huge_page_kib(costs));
    if (climb->is_climbing && step.growth < 0)
        huge = jg_max(huge, small / costs->page_kib * climb->kib_per_fault - small);
    int64_t room = after->has_ended
                       ? (climb->uses_huge_pages ? INT64_MAX : costs->largest_resident + small)
                       : after->high_water - jg_min(before->files, after->files) -
                             jg_min(before->shared, after->shared) - before->anonymous;
    step.gain = jg_max(jg_min(jg_max(small, grown) + huge, room), grown);
    /* Copies are of small pages, and so is shared memory unless it is in hugetlb pages. */
    int64_t unmapped =
        after->has_ended ? INT64_MAX
                         : after->virtual_peak - jg_min(before->virtual_size, after->virtual_size);
    step.unexplained =
        jg_max(small - grown, 0) + (costs->uses_hugetlb ? jg_min(huge, unmapped) : 0);
    step.beyond = jg_max(grown + step.unexplained - step.gain, 0);
    step.in_brief_mappings =
        unmapped > NOISE_KIB && (costs->uses_hugetlb || room > grown + NOISE_KIB) ? step.beyond : 0;

    int64_t marked = after->high_water - jg_max(before->files, after->files) -
                     jg_max(before->shared, after->shared) - before->anonymous;
    if (after->high_water > before->high_water && marked > grown + NOISE_KIB) {
        step.gain = jg_max(step.gain, marked);
        step.spike = jg_anonymous_part(marked, small, climb->uses_huge_pages);
    } else if (climb->is_climbing && step.growth < -before->anonymous / 8) {
        step.spike = jg_min(small / costs->page_kib * climb->kib_per_fault, step.gain);
    }
    return step;
}

void jg_step_remember(const struct jg_step *step, const struct jg_process_reading *after,
                      struct jg_climb *climb, struct jg_fault_costs *costs)
{
    int64_t small = after->faults * costs->page_kib;
    if (step->is_in_small_pages) {
        costs->climb_us += jg_min(after->system_us, after->cpu_us);
        costs->climb_faults += after->faults;
    }
    climb->freeing_us = after->is_running ? jg_max(climb->freeing_us - after->cpu_us, 0) : 0;
    climb->is_climbing = step->growth >= NOISE_KIB && step->growth >= small - small / 4;
    if (!climb->is_climbing || after->faults == 0)
        return;
    climb->kib_per_fault = jg_clamp(step->growth / after->faults, costs->page_kib, JG_MIB);
    climb->uses_huge_pages |= step->growth > 2 * small + 4 * NOISE_KIB;
    costs->uses_huge_pages |= climb->uses_huge_pages;
}
