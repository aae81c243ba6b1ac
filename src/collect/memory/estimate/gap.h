/* Applies a reading to each process, and sums how far memory can have moved in the gap. */
#pragma once

#include "collect/memory/estimate/state.h"

/* Sets `estimate->gap`. Processes that have ended stay in the list until the next call. */
void jg_gap_take(struct jg_estimate *estimate, const struct jg_counters *counters);
