/* The upper bound on the job's peak, from the most that it can have held between two readings. */
#pragma once

#include "collect/memory/estimate/state.h"

/* Call one of these for each reading, while `estimate->level` is still that of the previous one.
 * The bound may be for earlier gaps too, whose doubts a look has just settled. */
int64_t jg_bound_by_processes(struct jg_estimate *estimate, const struct jg_counters *counters,
                              const struct jg_objects_reading *objects);
int64_t jg_bound_by_group(struct jg_estimate *estimate, const struct jg_counters *counters,
                          const struct jg_objects_reading *objects, int64_t level);

/* The part of a doubt to reckon with where no look can settle it. That is all of it until looks
 * have checked a GiB of the job's page faults, and then twice the share that they found real. */
int64_t jg_credible_kib(const struct jg_doubt *doubt, int64_t kib);
