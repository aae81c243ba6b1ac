/* Downsampling: sums up a time series in buckets of time, so that any length of it fits in constant
 * memory and keeps its extremes. The findings and all charts get their series from here. */
#pragma once

#include "base/clock.h"
#include "base/number.h"

struct jg_bucket {
    double low, high;
    double amount;  /* a gauge's integral over time, or a counter's rise */
    double seconds; /* in which the series was known */
};
#define JG_EMPTY_BUCKET ((struct jg_bucket){INFINITY, -INFINITY, 0, 0})

/* An extreme of `part` that is NAN changes nothing. */
static inline void jg_bucket_merge(struct jg_bucket *bucket, struct jg_bucket part)
{
    bucket->low = part.low < bucket->low ? part.low : bucket->low;
    bucket->high = part.high > bucket->high ? part.high : bucket->high;
    bucket->amount += part.amount;
    bucket->seconds += part.seconds;
}

enum jg_statistic {
    JG_BUCKET_LOW,
    JG_BUCKET_HIGH,
    JG_BUCKET_MEAN, /* of a gauge; never outside the extremes, whatever the rounding */
    JG_BUCKET_RATE, /* the amount per second */
    JG_WHOLE_BUCKET /* only for a grid's `kept` */
};

/* NAN for an empty bucket. */
static inline double jg_bucket_get(struct jg_bucket bucket, enum jg_statistic statistic)
{
    if (statistic == JG_BUCKET_LOW || statistic == JG_BUCKET_HIGH) {
        double extreme = statistic == JG_BUCKET_LOW ? bucket.low : bucket.high;
        return isinf(extreme) ? NAN : extreme;
    }
    double rate = bucket.seconds > 0 ? bucket.amount / bucket.seconds : NAN;
    if (statistic == JG_BUCKET_RATE)
        return rate;
    return rate < bucket.low ? bucket.low : jg_at_most(rate, bucket.high);
}

/* What a series did between two times, which are from 0 to JG_LATEST_TIME_US. */
struct jg_interval {
    int64_t from_us, to_us;
    double low, high, mean;
    bool is_counter; /* then it rose evenly from `low` to `high` */
};
/* About 146,000 years, which leaves sums of times room in 64 bits. */
#define JG_LATEST_TIME_US (INT64_C(1) << 62)

/* Buckets of equal width, numbered from time 0. The owner stores them in an array of floats that
 * needs no initial values: JG_BUCKET_FLOATS for a whole bucket, or one for a single statistic. */
struct jg_time_grid {
    int64_t width_us;
    int count;
    enum jg_statistic kept;
    bool is_ring; /* when full it drops its oldest bucket; otherwise it doubles the width */

    int64_t used;         /* one more than the number of the newest bucket */
    int next_place;       /* in the array, for the bucket after the newest */
    float newest_seconds; /* which a single statistic does not tell */
};
enum {
    JG_BUCKET_FLOATS = 4
};

/* Spreads an interval over the buckets that it touches. A grid that keeps only means must be given
 * its intervals in the order of time. */
void jg_time_grid_add(struct jg_time_grid *grid, float *array, const struct jg_interval *interval);
/* Merges pairs of buckets until `time_us` is within a grid that is no ring. */
void jg_time_grid_fit(struct jg_time_grid *grid, float *array, int64_t time_us);
/* Empty if the grid does not hold a bucket of this number. */
struct jg_bucket jg_time_grid_bucket(const struct jg_time_grid *grid, const float *array,
                                     int64_t number);
/* One of `count` points that stand for the buckets numbered `from` up to `to`. Every bucket goes
 * into a point, so no peak is lost. */
struct jg_bucket jg_time_grid_resample(const struct jg_time_grid *grid, const float *array,
                                       double from, double to, int point, int count);

static inline int64_t jg_time_grid_oldest(const struct jg_time_grid *grid)
{
    return jg_max(grid->used - grid->count, 0);
}

/* For resampling a plain array of evenly spaced values. Each counts as one second. */
static inline struct jg_time_grid jg_time_grid_of_points(int count)
{
    return (struct jg_time_grid){JG_SECOND, count, JG_BUCKET_MEAN, false, count, count, 1};
}

/* The latest reading of a counter. Zeroed, there is none. */
struct jg_counter {
    bool is_known;
    double total;
    int64_t time_us;
};

/* Takes the next reading, which may be NAN, and returns the rise per second since the one before,
 * or NAN. A rise in no time is left for the next reading to count. */
static inline double jg_counter_rate(struct jg_counter *counter, double total, int64_t time_us)
{
    struct jg_counter before = *counter;
    if (before.is_known && time_us <= before.time_us)
        return NAN;
    *counter = (struct jg_counter){!isnan(total), total, time_us};
    return before.is_known ? (total - before.total) / jg_seconds(time_us - before.time_us) : NAN;
}

/* A recorded peak, such as `memory_peak`, knows of spikes between samples. This tells a chart where
 * a rise of the peak belongs. */
enum jg_peak_rise {
    JG_PEAK_UNCHANGED,
    JG_PEAK_SINCE_LAST_SAMPLE,
    /* When the job has gone, the kernel gives the exact figure for a peak that samples had only
     * come near, however long ago that was. */
    JG_PEAK_CORRECTED,
};
/* Takes a sample's peak and level, and keeps the highest peak so far in `*highest`. */
enum jg_peak_rise jg_peak_rise(double *highest, double peak, double level);
