#include "top/follow/history.h"

#include <float.h>
#include <stdlib.h>

#include "base/clock.h"

struct jg_history *jg_history_new(bool keeps_peaks)
{
    static const int64_t widths_us[JG_HISTORY_GRIDS] = {JG_MILLISECOND, JG_SECOND, 12 * JG_SECOND};
    struct jg_history *history = calloc(1, sizeof *history);
    for (int i = 0; history && i < JG_HISTORY_GRIDS; i++)
        history->grids[i] =
            (struct jg_time_grid){.width_us = widths_us[i],
                                  .count = JG_HISTORY_BUCKETS,
                                  .kept = keeps_peaks ? JG_BUCKET_HIGH : JG_BUCKET_MEAN,
                                  .is_ring = i > 0};
    return history;
}

void jg_history_add(struct jg_history *history, const struct jg_series *series,
                    const struct jg_reading *reading, int64_t from_us, int64_t to_us)
{
    bool keeps_peaks = history->grids[0].kept == JG_BUCKET_HIGH;
    double value = jg_series_scale(series, keeps_peaks ? reading->high : reading->value);
    if (series->kind == JG_COUNTER) {
        from_us = history->counter.time_us;
        value = jg_counter_rate(&history->counter, value, to_us);
    }
    history->last_us = to_us;
    /* A job's own gauge may be any double, and a chart needs room above its highest value. */
    if (!(fabs(value) < FLT_MAX / 2))
        return;
    /* The first sample stands for no time, and would have no mean. */
    struct jg_interval interval = {from_us, jg_max(to_us, from_us + 1), value, value, value, false};
    for (int i = 0; i < JG_HISTORY_GRIDS; i++)
        jg_time_grid_add(&history->grids[i], history->buckets[i], &interval);
}

static int finest_since(const struct jg_history *history, double from_us)
{
    int best = 0;
    for (int i = 1; i < JG_HISTORY_GRIDS; i++) {
        const struct jg_time_grid *grid = &history->grids[i];
        if (grid->width_us < history->grids[best].width_us &&
            (double)(jg_time_grid_oldest(grid) * grid->width_us) <= jg_larger(from_us, 0))
            best = i;
    }
    return best;
}

void jg_history_outline(const struct jg_history *history, double from_us, double to_us,
                        float *points, int count)
{
    for (int i = 0; i < count; i++)
        points[i] = NAN;
    if (!history)
        return;
    int finest = finest_since(history, from_us);
    const struct jg_time_grid *grid = &history->grids[finest];
    double from = from_us / (double)grid->width_us, to = to_us / (double)grid->width_us;
    double step_us = (to_us - from_us) / count;
    for (int i = 0; i < count && from_us + step_us * i <= (double)history->last_us; i++)
        points[i] = (float)jg_bucket_get(
            jg_time_grid_resample(grid, history->buckets[finest], from, to, i, count), grid->kept);
}
