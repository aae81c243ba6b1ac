/* Finds the rank that the others wait for in their collectives, from the stacks alone. */
#pragma once

#include "analysis/job/job.h"

struct jg_lagging_rank {
    size_t recording; /* the index of the job's rank that has it */
    int64_t pid, rank;
    size_t others;
    double start_seconds, seconds;
    double waiting_seconds, usual_waiting_seconds; /* the second is the median of the others' */
    jg_stack place, usual_place;                   /* where it lags, and where they wait; or 0 */
    double place_seconds;                          /* by which it is there longer than they are */
};

/* False if there is none. */
bool jg_find_lagging_rank(const struct jg_job *job, struct jg_lagging_rank *lagging);
