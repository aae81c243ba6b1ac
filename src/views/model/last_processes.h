/* The Python processes that a job has now, or had last. */
#pragma once

#include "analysis/job/job.h"

/* It borrows from the job. */
struct jg_last_process {
    const struct jg_last_stacks *stacks;
    const struct jg_rank *rank;
    bool has_ended;
    double age_seconds; /* of its stacks: now, or at the end of a rank that has ended */
};

/* Appends struct jg_last_process, rank by rank. Unless `takes_all`, it leaves out those that ended
 * before the others. Returns how many those are. */
size_t jg_list_last_processes(struct jg_buffer *processes, const struct jg_job *job,
                              bool takes_all);

/* Its number, which may be unknown. One recording of a launcher has many. */
static inline int64_t jg_last_process_rank(const struct jg_last_process *process)
{
    return process->stacks->is_of_stall ? process->stacks->own_rank : process->rank->rank;
}
