#include "analysis/digest/track.h"

#include "base/clock.h"

const struct jg_track jg_no_track = {.first = NAN, .last = NAN, .low = NAN, .high = NAN};

void jg_track_init(struct jg_track *track, int64_t bucket_us)
{
    *track = jg_no_track;
    track->grid = (struct jg_time_grid){
        .width_us = bucket_us, .count = JG_TRACK_BUCKETS, .kept = JG_WHOLE_BUCKET};
}

void jg_track_add(struct jg_track *track, struct jg_interval readings, double last)
{
    track->low = jg_smaller(track->low, readings.low);
    track->high = jg_larger(track->high, readings.high);
    if (readings.is_counter) {
        /* It rose since it was last known. Its first value tells nothing of the time before. */
        readings.from_us = isnan(track->last) ? readings.to_us : track->last_us;
        readings.low = isnan(track->last) ? last : track->last;
        readings.high = last;
    } else {
        track->area += readings.mean * jg_seconds(readings.to_us - readings.from_us);
        track->known_seconds += jg_seconds(readings.to_us - readings.from_us);
    }
    if (isnan(track->first))
        track->first = last;
    track->last = last;
    track->last_us = readings.to_us;
    jg_time_grid_add(&track->grid, track->buckets, &readings);
}

double jg_track_mean(const struct jg_track *track)
{
    return track->known_seconds > 0 ? track->area / track->known_seconds : track->last;
}

double jg_track_level(const struct jg_track *track, int bucket)
{
    return jg_bucket_get(jg_time_grid_bucket(&track->grid, track->buckets, bucket), JG_BUCKET_RATE);
}

double jg_track_high(const struct jg_track *track, int bucket)
{
    return jg_bucket_get(jg_time_grid_bucket(&track->grid, track->buckets, bucket), JG_BUCKET_HIGH);
}

double jg_track_low(const struct jg_track *track, int bucket)
{
    return jg_bucket_get(jg_time_grid_bucket(&track->grid, track->buckets, bucket), JG_BUCKET_LOW);
}

double jg_track_seconds(const struct jg_track *track, int bucket)
{
    return jg_time_grid_bucket(&track->grid, track->buckets, bucket).seconds;
}

size_t jg_track_means(const struct jg_track *track, double means[JG_TRACK_BUCKETS])
{
    size_t count = 0;
    for (int i = 0; i < track->grid.used - 1; i++) {
        if (jg_track_seconds(track, i) > 0)
            means[count++] = jg_track_level(track, i);
    }
    return count;
}

void jg_track_outline(const struct jg_track *track, int64_t span_us, double *highs, int count)
{
    int64_t buckets = jg_clamp(span_us / jg_max(track->grid.width_us, 1) + 1, 1, JG_TRACK_BUCKETS);
    for (int i = 0; i < count; i++)
        highs[i] = jg_bucket_get(
            jg_time_grid_resample(&track->grid, track->buckets, 0, (double)buckets, i, count),
            JG_BUCKET_HIGH);
}
