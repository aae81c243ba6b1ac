/* Which of the costlier readings would help the estimate, and how much. */
#pragma once

#include "collect/memory/estimate/state.h"

enum jg_need {
    JG_NOT_NEEDED,
    JG_USEFUL,
    JG_NEEDED,   /* the level is notably in doubt */
    JG_DECISIVE, /* and may be a new peak that has stopped moving */
    JG_URGENT,   /* at any cost */
};

/* Ask these two after the counters. */
enum jg_need jg_need_for_forks(const struct jg_estimate *estimate);
enum jg_need jg_need_for_objects(const struct jg_estimate *estimate);
/* And this one after the looks, with the rollups that were read before it. */
enum jg_need jg_need_for_rollup(const struct jg_estimate *estimate,
                                const struct jg_process *process, const struct jg_buffer *rollups);
/* Whether the job would be at a new peak, if nothing else came to light. */
bool jg_is_at_new_peak(const struct jg_estimate *estimate);
/* Whether a look would help even if no process runs. */
bool jg_needs_a_look(const struct jg_estimate *estimate);
/* The most that memory may have moved in the latest gap, in KiB. */
int64_t jg_moved_kib(const struct jg_estimate *estimate);
