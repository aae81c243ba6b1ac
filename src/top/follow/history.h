/* One time series for top's charts, in constant memory: over the whole job, and in finer buckets
 * for the last hour and the last five minutes. */
#pragma once

#include "analysis/series/downsample.h"
#include "recording/sample.h"

enum {
    JG_HISTORY_BUCKETS = 320,
    JG_HISTORY_GRIDS = 3
};

/* Of a counter it holds the rate per second. */
struct jg_history {
    int64_t last_us;
    struct jg_counter counter;
    struct jg_time_grid grids[JG_HISTORY_GRIDS];
    float buckets[JG_HISTORY_GRIDS][JG_HISTORY_BUCKETS];
};

/* A history keeps either peaks or means. NULL if memory has run out. The caller frees it. */
struct jg_history *jg_history_new(bool keeps_peaks);
/* A reading stands for the time from `from_us`, the previous sample, up to `to_us`. */
void jg_history_add(struct jg_history *history, const struct jg_series *series,
                    const struct jg_reading *reading, int64_t from_us, int64_t to_us);
/* Gives the value in each of `count` equal parts of a span, or NAN. `history` may be NULL. */
void jg_history_outline(const struct jg_history *history, double from_us, double to_us,
                        float *points, int count);
