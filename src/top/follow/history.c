#include "top/follow/history.h"

#include <float.h>
#include <stdlib.h>

#include "base/clock.h"

struct jg_history *jg_history_new(bool keeps_peaks)
{
    static const int64_t slots_us[JG_HISTORY_LEVELS] = {JG_MILLISECOND, JG_SECOND, 12 * JG_SECOND};
    struct jg_history *history = malloc(sizeof *history);
    if (!history)
        return NULL;
    *history = (struct jg_history){.keeps_peaks = keeps_peaks, .last = NAN};
    for (int level = 0; level < JG_HISTORY_LEVELS; level++) {
        history->levels[level].slot_us = slots_us[level];
        for (int i = 0; i < JG_HISTORY_SLOTS; i++)
            history->levels[level].slots[i] = NAN;
    }
    return history;
}

static void halve_resolution(struct jg_history_level *level, bool keeps_peaks)
{
    for (size_t i = 0; i < JG_HISTORY_SLOTS; i++) {
        float a = i < JG_HISTORY_SLOTS / 2 ? level->slots[2 * i] : NAN;
        float b = i < JG_HISTORY_SLOTS / 2 ? level->slots[2 * i + 1] : NAN;
        level->slots[i] =
            keeps_peaks || isnan(a) || isnan(b) ? (float)jg_larger(a, b) : a / 2 + b / 2;
    }
    level->covered_us += (double)(level->newest % 2 * level->slot_us);
    level->newest /= 2;
    level->slot_us *= 2;
}

static void advance(struct jg_history_level *level, int64_t slot)
{
    for (int64_t i = jg_max(level->newest + 1, slot - JG_HISTORY_SLOTS + 1); i <= slot; i++)
        level->slots[i % JG_HISTORY_SLOTS] = NAN;
    level->newest = slot;
    level->covered_us = 0;
}

static void fill_newest(struct jg_history_level *level, bool keeps_peaks, double value,
                        int64_t overlap_us)
{
    float *slot = &level->slots[level->newest % JG_HISTORY_SLOTS];
    double weight = (double)jg_max(overlap_us, 1);
    level->covered_us += weight;
    *slot =
        (float)(keeps_peaks || isnan(*slot) ? jg_larger(*slot, value)
                                            : *slot + (value - *slot) * weight / level->covered_us);
}

/* Most readings end in the newest slot or the next, and need no division. */
static void fill(struct jg_history_level *level, bool keeps_peaks, double value, int64_t from_us,
                 int64_t to_us)
{
    if ((to_us - level->newest * level->slot_us) / JG_HISTORY_SLOTS > level->slot_us)
        advance(level, jg_max(to_us / level->slot_us - JG_HISTORY_SLOTS + 1, level->newest + 1));
    for (;; advance(level, level->newest + 1)) {
        int64_t start_us = level->newest * level->slot_us;
        bool is_last = to_us - start_us <= level->slot_us;
        int64_t overlap_us =
            jg_min(to_us - start_us, level->slot_us) - jg_max(from_us - start_us, 0);
        if (overlap_us > 0 || is_last)
            fill_newest(level, keeps_peaks, value, overlap_us);
        if (is_last)
            return;
    }
}

void jg_history_add(struct jg_history *history, const struct jg_series *series,
                    const struct jg_reading *reading, int64_t from_us, int64_t to_us)
{
    double now = jg_series_scale(series, reading->value);
    double value = history->keeps_peaks ? jg_series_scale(series, reading->high) : now;
    if (series->kind == JG_COUNTER) {
        if (to_us == history->last_us && !isnan(history->last))
            return;
        from_us = history->last_us;
        value = (now - history->last) / jg_seconds(to_us - from_us);
    }
    history->last = now;
    history->last_us = to_us;
    /* A job's own gauge may be any double. */
    if (!(value > -FLT_MAX / 2 && value < FLT_MAX / 2))
        return;
    while (to_us / JG_HISTORY_SLOTS >= history->levels[0].slot_us)
        halve_resolution(&history->levels[0], history->keeps_peaks);
    for (int i = 0; i < JG_HISTORY_LEVELS; i++)
        fill(&history->levels[i], history->keeps_peaks, value, from_us, to_us);
}

static int64_t oldest_of(const struct jg_history_level *level)
{
    return jg_max(level->newest - JG_HISTORY_SLOTS + 1, 0);
}

static const struct jg_history_level *finest_since(const struct jg_history *history, double from_us)
{
    const struct jg_history_level *best = &history->levels[0];
    for (const struct jg_history_level *level = best + 1;
         level < history->levels + JG_HISTORY_LEVELS; level++) {
        if (level->slot_us < best->slot_us &&
            (double)(oldest_of(level) * level->slot_us) <= jg_larger(from_us, 0))
            best = level;
    }
    return best;
}

/* `from` and `to` count slots. */
static float value_over(const struct jg_history_level *level, bool keeps_peaks, double from,
                        double to)
{
    from = jg_larger(from, (double)oldest_of(level));
    to = jg_smaller(to, (double)level->newest + 1);
    if (!(from < to))
        return NAN;
    double peak = NAN, area = 0, known = 0;
    for (int64_t i = (int64_t)from; (double)i < to; i++) {
        double value = level->slots[i % JG_HISTORY_SLOTS];
        double overlap = jg_smaller(to, (double)i + 1) - jg_larger(from, (double)i);
        peak = jg_larger(peak, value);
        area += isnan(value) ? 0 : value * overlap;
        known += isnan(value) ? 0 : overlap;
    }
    return (float)(keeps_peaks || !(known > 0) ? peak : area / known);
}

void jg_history_outline(const struct jg_history *history, double from_us, double to_us,
                        float *points, int count)
{
    const struct jg_history_level *level = history ? finest_since(history, from_us) : NULL;
    double step_us = (to_us - from_us) / count;
    for (int i = 0; i < count; i++) {
        double start_us = from_us + step_us * i;
        points[i] = level && start_us <= (double)history->last_us
                        ? value_over(level, history->keeps_peaks, start_us / (double)level->slot_us,
                                     (start_us + step_us) / (double)level->slot_us)
                        : NAN;
    }
}
