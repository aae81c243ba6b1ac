/* What runs have to do with each other through a scheduler. Several may be steps or attempts of one
 * job, which reserved its cores and memory once for all of them, and which has one request. */
#pragma once

#include "analysis/runs/runs.h"

/* A scheduler's job that has several runs. */
struct jg_shared_allocation {
    size_t first, count; /* in the runs' `by_allocation` */
    bool is_advised;
    struct jg_advice advice;
};

/* Sets each run's waste, and the two members after it. Call it once the runs are complete. */
void jg_allocations_find(struct jg_runs *runs);
/* NULL if the run has its job to itself. */
struct jg_shared_allocation *jg_allocation_of_run(const struct jg_runs *runs,
                                                  const struct jg_listed_run *run);
const struct jg_listed_run *jg_allocation_run(const struct jg_runs *runs,
                                              const struct jg_shared_allocation *allocation,
                                              size_t index);
/* The advice of `report --job`. The first call reads the job's recordings in full. */
const struct jg_advice *jg_allocation_advice(const struct jg_runs *runs,
                                             struct jg_shared_allocation *allocation);
