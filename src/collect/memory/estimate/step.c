#include "collect/memory/estimate/step.h"

enum {
    /* The kernel maps this many pages of a file for one fault. */
    FAULT_AROUND_PAGES = 16,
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
    /* More than a small program maps as it starts. */
    MAPPED_DATA_KIB = 4 << 10,
    /* Faults and growth match if they differ by less than this part. */
    ONE_EACH_PARTS = 32,
    /* A climb has ended in a spike if the process then frees this part of its memory. */
    SPIKE_FALL_PARTS = 8,
};

int64_t jg_page_table_us(int64_t kib)
{
    return kib / SLOW_FREEING_KIB_PER_US;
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
    return jg_clamp(kib, 0, faults * jg_huge_page_kib(costs->page_kib));
}

int64_t jg_most_from_faults(const struct jg_fault_costs *costs, int64_t faults, int64_t system_us)
{
    return faults * costs->page_kib + most_in_huge_pages(costs, faults, system_us);
}

int64_t jg_most_in_a_tick(const struct jg_fault_costs *costs, int64_t faults, int64_t system_us)
{
    int64_t spare_us = system_us + JG_CLOCK_TICK_US - faults * SLOW_SMALL_FAULT_US;
    return jg_clamp(spare_us * JG_FASTEST_KIB_PER_US, 0,
                    jg_max(faults, 0) * jg_huge_page_kib(costs->page_kib));
}

int64_t jg_anonymous_part(int64_t rise_kib, int64_t small_kib, const struct jg_climb *climb)
{
    /* A file in large folios takes as few faults as huge pages do. */
    bool is_huge = climb->uses_huge_pages || rise_kib > 2 * FAULT_AROUND_PAGES * small_kib;
    if (rise_kib <= small_kib || (is_huge && !climb->maps_files))
        return rise_kib;
    /* Each fault brought one anonymous page, or several of a file. */
    return jg_max((FAULT_AROUND_PAGES * small_kib - rise_kib) / (FAULT_AROUND_PAGES - 1), 0);
}

/* Whether growth is so far beyond a small page for each fault that noise cannot explain it. */
static bool needs_huge_pages(int64_t grown_kib, int64_t small_kib)
{
    return grown_kib > 2 * small_kib + 4 * NOISE_KIB;
}

static int64_t shared_growth(const struct jg_process_reading *before,
                             const struct jg_process_reading *after)
{
    return jg_max(after->shared + after->huge - before->shared - before->huge, 0);
}

/* Its system time, less what its growth and freeing took. That time is sampled, so a process that
 * computes all along is now and then given a tick, and one that ran briefly may be given none. */
static int64_t spare_system_us(const struct jg_process_reading *before,
                               const struct jg_process_reading *after, const struct jg_climb *climb,
                               int64_t gap_us)
{
    bool ran_long = (before->is_running && after->is_running) ||
                    after->cpu_us > jg_max(gap_us / 2, 2 * JG_CLOCK_TICK_US);
    int64_t us = ran_long && 2 * after->system_us < after->cpu_us && !climb->uses_huge_pages
                     ? after->system_us - JG_CLOCK_TICK_US
                     : jg_min(after->cpu_us, after->system_us + JG_CLOCK_TICK_US);
    us -= (jg_max(after->anonymous - before->anonymous, 0) + shared_growth(before, after)) /
          SLOW_HUGE_KIB_PER_US;
    /* Shared memory is unmapped first, and then freed. */
    if (!climb->uses_huge_pages || !climb->is_climbing)
        us -= jg_page_table_us(jg_max(jg_resident_kib(before) - jg_resident_kib(after), 0) +
                               jg_max(before->shared - after->shared, 0));
    us -= climb->freeing_us + (after->has_ended && !climb->uses_huge_pages ? EXIT_US : 0);
    return jg_max(us, 0);
}

struct jg_step jg_step_between(const struct jg_process_reading *before,
                               const struct jg_process_reading *after, const struct jg_climb *climb,
                               const struct jg_fault_costs *costs)
{
    struct jg_step step = {.growth = after->anonymous - before->anonymous,
                           .system_us = spare_system_us(before, after, climb, costs->gap_us)};
    int64_t grown = jg_max(step.growth, 0), shared = shared_growth(before, after);

    /* What its faults brought as small private pages. A shared page faults only if written. */
    int64_t small = after->faults * costs->page_kib -
                    jg_max(after->files - before->files, 0) / FAULT_AROUND_PAGES;
    bool is_one_each = jg_distance(small, grown + shared) < NOISE_KIB + small / ONE_EACH_PARTS;
    small = jg_max(small - shared / (is_one_each ? 1 : FAULT_AROUND_PAGES), 0);
    step.is_in_small_pages = is_one_each && grown + shared > NOISE_KIB;

    /* And as huge ones. Those that its growth needed were not, however long they took. */
    int64_t huge = most_in_huge_pages(costs, after->faults, step.system_us);
    if (!climb->uses_huge_pages || is_one_each)
        huge = jg_min(huge, jg_max(small - grown, 0) / costs->page_kib *
                                jg_huge_page_kib(costs->page_kib));
    if (climb->is_climbing && step.growth < 0)
        huge = jg_max(huge, small / costs->page_kib * climb->kib_per_fault - small);

    /* The kernel's marks limit both. Hugetlb pages leave one only in the address space. */
    int64_t room = after->high_water - jg_min(before->files, after->files) -
                   jg_min(before->shared, after->shared) - before->anonymous;
    int64_t space = after->virtual_peak - jg_min(before->virtual_size, after->virtual_size);
    if (after->has_ended) {
        room = small + jg_max(costs->largest_resident - jg_resident_kib(before), 0);
        step.oversize = climb->uses_huge_pages ? jg_max(small + huge - room, 0) : 0;
        space = INT64_MAX;
    }
    step.gain = jg_max(jg_min(jg_max(small, grown) + huge, room), grown);
    /* Growth that the faults are too few for was in huge pages, and explains next to none. */
    step.unexplained = grown > small && !is_one_each ? small : jg_max(small - grown, 0);
    step.unexplained += costs->uses_hugetlb ? jg_min(huge, space) : 0;
    step.in_huge_pages = climb->uses_huge_pages ? huge : 0;
    /* A new mapping in huge pages may have taken the place of another, at no cost in time. */
    if (needs_huge_pages(grown, small) && after->virtual_size != before->virtual_size)
        step.in_huge_pages =
            jg_max(step.in_huge_pages, after->faults * jg_huge_page_kib(costs->page_kib) - grown);
    step.beyond = jg_max(grown + step.unexplained - step.gain, 0);
    if (space > NOISE_KIB && (costs->uses_hugetlb || room > grown + NOISE_KIB))
        step.in_brief_mappings = step.beyond;

    int64_t marked = after->high_water - jg_max(before->files, after->files) -
                     jg_max(before->shared, after->shared) - before->anonymous;
    if (after->high_water > before->high_water && marked > grown + NOISE_KIB) {
        step.gain = jg_max(step.gain, marked);
        step.spike = jg_anonymous_part(marked, small, climb);
    } else if (climb->is_climbing && step.growth < -before->anonymous / SPIKE_FALL_PARTS) {
        step.spike =
            jg_min(jg_min(small / costs->page_kib * climb->kib_per_fault, small + climb->unfilled),
                   step.gain);
    } else if (after->has_ended && before->replaces && before->is_running) {
        /* A program that was only starting. Faults can exceed a size. */
        step.spike = jg_min(small, costs->largest_resident);
    }
    return step;
}

void jg_step_remember(const struct jg_step *step, const struct jg_process_reading *before,
                      const struct jg_process_reading *after, struct jg_climb *climb,
                      struct jg_fault_costs *costs)
{
    int64_t small = after->faults * costs->page_kib;
    if (step->is_in_small_pages) {
        costs->climb_us += jg_min(after->system_us, after->cpu_us);
        costs->climb_faults += after->faults;
    }
    climb->freeing_us = after->is_running ? jg_max(climb->freeing_us - after->cpu_us, 0) : 0;
    if (!after->has_ended) {
        int64_t added = after->virtual_size - before->virtual_size;
        climb->unfilled = jg_max(climb->unfilled + added - step->growth, 0);
        climb->maps_files = after->is_running &&
                            after->files - before->files > jg_max(step->growth, MAPPED_DATA_KIB);
    }
    climb->is_climbing = step->growth >= NOISE_KIB && jg_is_most_of(step->growth, small);
    if (!climb->is_climbing || after->faults == 0)
        return;
    climb->kib_per_fault = jg_clamp(step->growth / after->faults, costs->page_kib, JG_MIB);
    climb->uses_huge_pages |= needs_huge_pages(step->growth, small);
    costs->uses_huge_pages |= climb->uses_huge_pages;
}
