/* Counts the job's threads that want a CPU, and those that wait for storage.
 *
 * A process with one thread shows its state in the file that is read anyway. Other threads have a
 * file each, so they are counted the less often the more there are. */
#pragma once

#include "collect/tree/members.h"

/* Zeroed, it is ready. */
struct jg_thread_counts {
    int64_t runnable, blocked;
    int64_t allowed_cpus; /* that the runnable ones may use, if they are several; else unknown */
    bool is_overdue;      /* some process has run since its threads were counted */

    int64_t rounds, last_tick, last_us, last_cost;
};

/* Call in each tick in which a member was read, or while it is overdue. */
void jg_thread_counts_update(struct jg_thread_counts *thread_counts, struct jg_members *members,
                             int64_t tick, int64_t now_us);
