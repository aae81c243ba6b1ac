#include "analysis/series/downsample.h"

#include <float.h>

/* A last peak that is further above the sampled one than this is a spike of its own. */
#define LARGEST_CORRECTION 1.25

/* A job's own gauge may be any double. */
static float narrowed(double value)
{
    return value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : (float)value;
}

/* As jg_seconds(), without a division for every bucket of every sample. */
static inline double seconds_of(int64_t span_us)
{
    return (double)span_us * (1.0 / JG_SECOND);
}

static inline int64_t place_of(const struct jg_time_grid *grid, int64_t number)
{
    int64_t place = grid->next_place - (grid->used - number);
    return place < 0 ? place + grid->count : place;
}

inline struct jg_bucket jg_time_grid_bucket(const struct jg_time_grid *grid, const float *array,
                                            int64_t number)
{
    if (number < jg_time_grid_oldest(grid) || number >= grid->used)
        return JG_EMPTY_BUCKET;
    if (grid->kept == JG_WHOLE_BUCKET) {
        const float *stored = array + JG_BUCKET_FLOATS * place_of(grid, number);
        return isnan(stored[0]) ? JG_EMPTY_BUCKET
                                : (struct jg_bucket){stored[0], stored[1], stored[2], stored[3]};
    }
    double value = array[place_of(grid, number)];
    double seconds = number == grid->used - 1 ? grid->newest_seconds : seconds_of(grid->width_us);
    return isnan(value) ? JG_EMPTY_BUCKET
                        : (struct jg_bucket){value, value, value * seconds, seconds};
}

static inline void store(struct jg_time_grid *grid, float *array, int64_t number,
                         struct jg_bucket bucket)
{
    if (grid->kept == JG_WHOLE_BUCKET) {
        float *stored = array + JG_BUCKET_FLOATS * place_of(grid, number);
        stored[0] = narrowed(jg_bucket_get(bucket, JG_BUCKET_LOW));
        stored[1] = narrowed(bucket.high);
        stored[2] = narrowed(bucket.amount);
        stored[3] = (float)bucket.seconds;
        return;
    }
    array[place_of(grid, number)] = narrowed(jg_bucket_get(bucket, grid->kept));
    if (number == grid->used - 1)
        grid->newest_seconds = (float)bucket.seconds;
}

/* Appends a bucket after the newest. */
static inline void push(struct jg_time_grid *grid, float *array, struct jg_bucket bucket)
{
    grid->next_place = grid->next_place == grid->count ? 1 : grid->next_place + 1;
    store(grid, array, grid->used++, bucket);
}

void jg_time_grid_fit(struct jg_time_grid *grid, float *array, int64_t time_us)
{
    while ((uint64_t)time_us >= (uint64_t)grid->width_us * (uint64_t)grid->count) {
        struct jg_time_grid fine = *grid;
        grid->width_us *= 2;
        grid->used = grid->next_place = 0;
        for (int64_t number = 0; number < fine.used; number += 2) {
            struct jg_bucket pair = jg_time_grid_bucket(&fine, array, number);
            jg_bucket_merge(&pair, jg_time_grid_bucket(&fine, array, number + 1));
            push(grid, array, pair);
        }
    }
}

static inline struct jg_bucket part_of(const struct jg_interval *interval, int64_t from_us,
                                       int64_t to_us)
{
    double seconds = seconds_of(to_us - from_us);
    if (!interval->is_counter)
        return (struct jg_bucket){interval->low, interval->high, interval->mean * seconds, seconds};
    double span_us = (double)(interval->to_us - interval->from_us);
    double before = span_us > 0 ? (double)(from_us - interval->from_us) / span_us : 0;
    double after = span_us > 0 ? (double)(to_us - interval->from_us) / span_us : 1;
    double rise = interval->high - interval->low;
    return (struct jg_bucket){interval->low + rise * before, interval->low + rise * after,
                              rise * (after - before), seconds};
}

void jg_time_grid_add(struct jg_time_grid *grid, float *array, const struct jg_interval *interval)
{
    if (!grid->is_ring)
        jg_time_grid_fit(grid, array, interval->to_us);
    int64_t width_us = grid->width_us, number = grid->used - 1;
    /* Most intervals lie in the newest bucket and the next, and need no division. */
    if (number < 0 || interval->from_us < number * width_us ||
        interval->to_us - number * width_us >= 2 * width_us) {
        number = jg_max(interval->from_us / width_us, interval->to_us / width_us - grid->count + 1);
        grid->used = jg_max(grid->used, number - grid->count);
        while (grid->used < number)
            push(grid, array, JG_EMPTY_BUCKET);
    } else if (interval->from_us >= grid->used * width_us) {
        number++;
    }
    for (int64_t start_us = number * width_us; start_us <= interval->to_us;
         start_us += width_us, number++) {
        struct jg_bucket part = part_of(interval, jg_max(interval->from_us, start_us),
                                        jg_min(interval->to_us, start_us + width_us));
        if (number >= grid->used) {
            push(grid, array, part);
        } else {
            struct jg_bucket bucket = jg_time_grid_bucket(grid, array, number);
            jg_bucket_merge(&bucket, part);
            store(grid, array, number, bucket);
        }
    }
}

struct jg_bucket jg_time_grid_resample(const struct jg_time_grid *grid, const float *array,
                                       double from, double to, int point, int count)
{
    struct jg_bucket merged = JG_EMPTY_BUCKET;
    double start = from + (to - from) * point / count;
    double end = from + (to - from) * (point + 1) / count;
    if (!(end > (double)jg_time_grid_oldest(grid) && start < (double)grid->used))
        return merged;
    /* A bucket across the end of a point goes into the next point, if there is one. */
    double slack = point + 1 < count ? 1 : 0;
    int64_t first = (int64_t)jg_larger(start, (double)jg_time_grid_oldest(grid));
    for (int64_t number = first; number < grid->used; number++) {
        if (number > first && ((double)number + slack > end || (double)number == end))
            break;
        jg_bucket_merge(&merged, jg_time_grid_bucket(grid, array, number));
    }
    return merged;
}

enum jg_peak_rise jg_peak_rise(double *highest, double peak, double level)
{
    double before = *highest;
    *highest = jg_larger(before, peak);
    if (!(peak > before))
        return JG_PEAK_UNCHANGED;
    return level == 0 && peak < LARGEST_CORRECTION * before ? JG_PEAK_CORRECTED
                                                            : JG_PEAK_SINCE_LAST_SAMPLE;
}
