/* The job's memory. This reads the sources in sources/, the costly ones as far as their budgets
 * allow, and gives their readings to the estimator in estimate/. */
#pragma once

#include "collect/memory/counters.h"
#include "collect/memory/estimate/estimate.h"
#include "collect/memory/habits.h"
#include "collect/memory/sources/cgroup.h"
#include "collect/memory/sources/mapped_files.h"
#include "collect/memory/sources/objects.h"

struct jg_memory_meter {
    struct jg_estimate estimate;
    struct jg_mapped_files files;
    struct jg_habits habits;
    int64_t moved_kib; /* the most that memory may have moved in the latest gap */
    bool is_look_due;  /* and had to be put off */
    /* Set these for an update that is to settle doubts, whatever the budgets say. */
    bool must_look_at_objects, must_look_at_forks;

    int64_t measured_us, next_walk_us, vain_walks, system_at_look_us;
    int64_t page_tables_us;  /* when they last could be read */
    int64_t budget_clock_us; /* the job's age, and half its CPU time */
    struct jg_counter_source counters;
    struct jg_own_cgroup cgroup;
    struct jg_objects objects;
    struct jg_evidence evidence;
    struct jg_budget forks_budget, objects_budget, files_budget, rollup_budget, stall_budget;
    struct jg_buffer peak_objects; /* of struct jg_object */
};

/* What the tree's collector knows of one reading. */
struct jg_memory_tick {
    int64_t from_us, to_us;
    int64_t began_us; /* by the monotonic clock */
    int64_t largest_reaped_kib;
    bool has_changes; /* that the members' counters may not show */
    bool is_last, is_at_brink;
};

void jg_memory_open(struct jg_memory_meter *meter, const struct jg_target *target,
                    int64_t began_unix_us);
/* Call after the ledger, and before the members that are gone are swept. Returns false if the
 * counters show no change, and it has read nothing. */
bool jg_memory_update(struct jg_memory_meter *meter, struct jg_members *members,
                      const struct jg_ledger *ledger, const struct jg_memory_tick *tick);
/* Forgets the peak, so that any growth from here on gets the looks that a new peak does. */
void jg_memory_start_anew(struct jg_memory_meter *meter);
/* The memory that a member adds to the job's now, and the most that it did. */
int64_t jg_memory_of_member(const struct jg_memory_meter *meter, const struct jg_member *member);
int64_t jg_memory_peak_of_member(const struct jg_memory_meter *meter,
                                 const struct jg_member *member);
/* Replaces the record with what is known of the peak so far. */
void jg_memory_describe_peak(const struct jg_memory_meter *meter, struct jg_peak *record);
void jg_memory_close(struct jg_memory_meter *meter);
