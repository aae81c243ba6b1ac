/* What one process can have done to its private memory in a gap, from its counters at both ends.
 * Every new page costs a page fault, and the kernel keeps the highest resident size. */
#pragma once

#include "base/clock.h"
#include "collect/memory/readings.h"

/* What is known of the job's page faults. */
struct jg_fault_costs {
    int64_t page_kib;
    int64_t gap_us;
    int64_t climb_us, climb_faults;     /* over all steady growth in small pages so far */
    int64_t largest_resident;           /* of any process so far, in KiB */
    bool uses_hugetlb, uses_huge_pages; /* the second: transparent ones, in any process */
};

/* What is remembered of a process's growth. */
struct jg_climb {
    int64_t kib_per_fault; /* in its latest growth */
    int64_t freeing_us;   /* for the program that it has replaced, which it may still be spending */
    int64_t unfilled;     /* the address space that it has added and not touched */
    bool uses_huge_pages; /* transparent ones, at any time */
    bool maps_files;      /* in the gap before this one */
    bool is_climbing;     /* in the gap before this one */
};

/* How fast a few cores can touch new memory, or one can fallocate() it. */
#define JG_FASTEST_KIB_PER_US 16
/* /proc gives system time in steps of this. */
#define JG_CLOCK_TICK_US (10 * JG_MILLISECOND)

/* In KiB. */
struct jg_step {
    int64_t growth;        /* of its anonymous memory; negative if that fell */
    int64_t unexplained;   /* the most that faults brought besides: freed again, copied or shared */
    int64_t in_huge_pages; /* and the most that transparent huge pages did, if it uses them */
    int64_t gain;          /* the most that its anonymous memory can have risen by */
    int64_t beyond;        /* the part of `unexplained` that `gain` leaves out */
    int64_t in_brief_mappings; /* of that, what may have gone into objects that it unmapped again */
    int64_t oversize;       /* what `gain` leaves out since no process has been seen that large */
    int64_t spike;          /* the likely rise, if it has fallen back since; else 0 */
    int64_t system_us;      /* not a size: its system time, less what growth and freeing took */
    bool is_in_small_pages; /* it grew, by a page for each fault */
};

struct jg_step jg_step_between(const struct jg_process_reading *before,
                               const struct jg_process_reading *after, const struct jg_climb *climb,
                               const struct jg_fault_costs *costs);
/* Learns from a step. */
void jg_step_remember(const struct jg_step *step, const struct jg_process_reading *before,
                      const struct jg_process_reading *after, struct jg_climb *climb,
                      struct jg_fault_costs *costs);
/* The most that page faults can have brought in, if the kernel took this long over them. */
int64_t jg_most_from_faults(const struct jg_fault_costs *costs, int64_t faults, int64_t system_us);
/* The most in huge pages, if that time may lack a clock tick. */
int64_t jg_most_in_a_tick(const struct jg_fault_costs *costs, int64_t faults, int64_t system_us);
/* The likely anonymous part of a rise in resident size that took `small_kib` worth of faults. */
int64_t jg_anonymous_part(int64_t rise_kib, int64_t small_kib, const struct jg_climb *climb);
/* The system time that a process takes to fork or to free so much. */
int64_t jg_page_table_us(int64_t kib);

/* Whether a size is three quarters of another or more: near enough for page faults, of which some
 * go to code and stacks. */
static inline bool jg_is_most_of(int64_t kib, int64_t whole_kib)
{
    return kib >= whole_kib - whole_kib / 4;
}

/* What one page of page table entries maps. */
static inline int64_t jg_huge_page_kib(int64_t page_kib)
{
    return page_kib * page_kib * JG_KIB / (int64_t)sizeof(uint64_t);
}

static inline int64_t jg_resident_kib(const struct jg_process_reading *process)
{
    return process->anonymous + process->files + process->shared;
}
