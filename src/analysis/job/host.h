/* A host of a job: its ranks, what they used together, and what they were given. */
#pragma once

#include "analysis/job/limits.h"

struct jg_host {
    const char *name;
    struct jg_rank_set ranks;
    struct jg_totals totals;
    struct jg_use_now now;
    struct jg_limits limits;
    struct jg_limit_use own_memory; /* the fullest of its ranks' limits, if they share none */
    struct jg_limit_use time;
};

/* Takes ranks that are sorted by cgroup, and borrows them. */
struct jg_host jg_host_of(struct jg_rank_set ranks);
