/* Finds the times in which the job was suspended, and writes them into the recording.
 *
 * If the recorder runs on, it sees the job stopped or frozen. If it is suspended too, it finds a
 * gap between two ticks. So does a recorder that was starved or blocked, but only a stop or a
 * freeze makes its wait for events fail with EINTR, since it blocks every signal. */
#pragma once

#include <stdatomic.h>

#include "collect/tree/tree.h"
#include "recorder/allocation.h"

/* Zero it, and set the first three. Only `interrupted_us` is thread-safe. */
struct jg_suspensions {
    struct jg_allocation_log *log; /* with the plan and the writer */
    const struct jg_tree *tree;    /* or NULL */
    const struct jg_frame *frame;

    _Atomic int64_t interrupted_us; /* set it to the time of each EINTR */
    int cpu_series, threads_series;
    int64_t ticked_us;
    int64_t cpu_us, cpu_read_us;          /* the job's CPU time, and when that was read */
    int64_t ran_us;                       /* when that last rose */
    bool has_looked_at_cgroup, is_frozen; /* since then */

    bool is_suspended;
    bool is_written;           /* its beginning */
    bool includes_us;          /* the recorder was suspended too, as it is by a scheduler */
    int64_t from_us, ended_us; /* the second is of the one before */
    int64_t total_us;          /* of those that have ended */
};

void jg_suspensions_open(struct jg_suspensions *suspensions);
/* Whether a tick at this time comes so late that the job must be read. */
bool jg_suspensions_is_late(const struct jg_suspensions *suspensions, int64_t now_us,
                            int64_t period_us);
/* Call in every tick, after any reading. `period_us` is the longest that the tick should have taken
 * to come. */
void jg_suspensions_follow(struct jg_suspensions *suspensions, int64_t now_us, int64_t period_us);
