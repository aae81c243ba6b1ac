/* Turns readings into the job's memory, its peak and a bound on that. It reads nothing and knows no
 * clock, so the same readings always give the same figures. docs/internals/memory.md explains the
 * method.
 *
 * A reading of the job is taken in three steps, since each tells which of the next step's costlier
 * readings would help (see needs.h): the counters, the looks at page tables and objects, and the
 * rest. All sizes are KiB. */
#pragma once

#include "collect/memory/estimate/state.h"

void jg_estimate_take_counters(struct jg_estimate *estimate, const struct jg_counters *counters);
/* Takes `objects` and `forks` of the evidence. */
void jg_estimate_take_looks(struct jg_estimate *estimate, const struct jg_evidence *evidence);
/* Takes its `rollups` and `group`, and sets the figures. */
void jg_estimate_take_evidence(struct jg_estimate *estimate, const struct jg_counters *counters,
                               const struct jg_evidence *evidence);
/* The shared memory and hugetlb pages that a process maps, each once. */
int64_t jg_estimate_shared_in(const struct jg_estimate *estimate,
                              const struct jg_process_reading *process);
void jg_estimate_free(struct jg_estimate *estimate);
