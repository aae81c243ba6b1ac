/* Tells which spans a Chrome trace can show on their thread. Those must nest, and the spans of
 * asyncio's tasks may not. Perfetto drops a slice that cuts across another. */
#pragma once

#include "base/map.h"
#include "recording/phases.h"

/* Puts struct jg_span_row in the order of their ends, and of those that end together the innermost
 * first. */
void jg_nesting_sort(struct jg_buffer *spans);
/* Takes spans in that order. False if this one may cut across an earlier one of the same `thread`.
 * `threads` is empty at first, and the caller frees it. */
bool jg_nesting_admit(struct jg_map *threads, int64_t thread, const struct jg_span_row *span);
