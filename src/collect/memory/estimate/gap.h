/* Applies a reading to each process, and sums how far memory can have moved in the gap. */
#ifndef JG_COLLECT_MEMORY_ESTIMATE_GAP_H
#define JG_COLLECT_MEMORY_ESTIMATE_GAP_H

#include "collect/memory/estimate/state.h"

/* Sets `estimate->gap`. Processes that have ended stay in the list until the next call. */
void jg_gap_take(struct jg_estimate *estimate, const struct jg_counters *counters);

#endif
