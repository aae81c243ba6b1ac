#include "analysis/digest/batching.h"

/* The readings of a series that has been known in every sample since the last settling. */
struct sum {
    int64_t last, low, high;
    double area; /* stored units times microseconds */
    bool is_open;
};

static void grow(struct jg_tracking *tracking, int count)
{
    struct jg_buffer *tracks = tracking->tracks;
    while (JG_ITEM_COUNT(tracks, struct jg_track) < (size_t)count &&
           jg_buffer_reserve(&tracking->sums, sizeof(struct sum)) &&
           jg_buffer_reserve(tracks, sizeof(struct jg_track))) {
        struct jg_track fresh;
        jg_track_init(&fresh, *tracking->bucket_us);
        jg_buffer_add(tracks, &fresh, sizeof fresh);
        jg_buffer_add(&tracking->sums, &(struct sum){0}, sizeof(struct sum));
    }
}

static void settle_until(struct jg_tracking *tracking, const struct jg_series *series, int index,
                         int64_t to_us)
{
    struct sum *sum = &JG_ITEMS(&tracking->sums, struct sum)[index];
    if (!sum->is_open)
        return;
    double last = jg_series_scale(series, sum->last);
    double span_us = (double)(to_us - tracking->from_us);
    double mean = span_us > 0 && sum->low != sum->high
                      ? sum->area / span_us * (double)series->multiplier / (double)series->divisor
                      : last;
    jg_track_add(&JG_ITEMS(tracking->tracks, struct jg_track)[index], series->kind,
                 &(struct jg_readings){last, last, jg_series_scale(series, sum->low),
                                       jg_series_scale(series, sum->high), mean, tracking->from_us,
                                       to_us});
    sum->is_open = false;
}

static void settle_one(struct jg_tracking *tracking, const struct jg_series *series, int index)
{
    settle_until(tracking, series, index, tracking->to_us);
}

void jg_tracking_settle(struct jg_tracking *tracking, const struct jg_reader *reader)
{
    for (size_t i = 0; i < JG_ITEM_COUNT(&tracking->sums, struct sum); i++)
        settle_one(tracking, &reader->series[i], (int)i);
    tracking->from_us = tracking->to_us;
}

static void make_room(struct jg_tracking *tracking, int64_t to_us)
{
    while (to_us / *tracking->bucket_us >= JG_TRACK_BUCKETS) {
        JG_EACH_ITEM (track, tracking->tracks, struct jg_track)
            jg_track_halve_resolution(track);
        *tracking->bucket_us *= 2;
    }
}

/* Ends the sum of a series, if it has one, and takes its reading. */
static void begin_anew(struct jg_tracking *tracking, const struct jg_reader *reader, int index,
                       int64_t from_us, int64_t to_us, bool may_open)
{
    const struct jg_series *series = &reader->series[index];
    const struct jg_reading *reading = &reader->sample.readings[index];
    struct jg_track *track = &JG_ITEMS(tracking->tracks, struct jg_track)[index];
    settle_one(tracking, series, index);
    if (!jg_reader_has(reader, index))
        return;
    if (may_open && series->multiplier != 0 && !isnan(track->first)) {
        JG_ITEMS(&tracking->sums, struct sum)
        [index] = (struct sum){reading->value, reading->low, reading->high,
                               (double)reading->value * (double)(to_us - from_us), true};
        return;
    }
    double value = jg_series_scale(series, reading->value);
    jg_track_add(track, series->kind,
                 &(struct jg_readings){value, value, jg_series_scale(series, reading->low),
                                       jg_series_scale(series, reading->high), value, from_us,
                                       to_us});
}

static bool stands_still(const struct jg_tracking *tracking, const struct jg_reader *reader,
                         int index)
{
    const struct sum *sum = &JG_ITEMS(&tracking->sums, struct sum)[index];
    const struct jg_reading *reading = &reader->sample.readings[index];
    return sum->is_open && index < reader->sample.count && sum->low == sum->high &&
           reading->value == sum->low && reading->low == sum->low && reading->high == sum->low &&
           jg_series_scale(&reader->series[index], sum->low) ==
               JG_ITEMS(tracking->tracks, struct jg_track)[index].last;
}

/* A sum ends with its bucket. That of a series which stands still may take this sample along. */
static void add_across_buckets(struct jg_tracking *tracking, const struct jg_reader *reader,
                               int64_t from_us, int64_t to_us)
{
    make_room(tracking, to_us);
    for (int i = 0; i < (int)JG_ITEM_COUNT(&tracking->sums, struct sum); i++) {
        if (stands_still(tracking, reader, i))
            settle_until(tracking, &reader->series[i], i, to_us);
        else
            begin_anew(tracking, reader, i, from_us, to_us, false);
    }
    tracking->from_us = tracking->to_us = to_us;
}

void jg_tracking_add(struct jg_tracking *tracking, const struct jg_reader *reader, int64_t from_us,
                     int64_t to_us)
{
    grow(tracking, reader->series_count);
    if (tracking->from_us / *tracking->bucket_us != to_us / *tracking->bucket_us) {
        add_across_buckets(tracking, reader, from_us, to_us);
        return;
    }
    bool may_open = tracking->from_us == from_us;
    struct sum *sum = JG_ITEMS(&tracking->sums, struct sum);
    const struct jg_reading *reading = reader->sample.readings;
    int count = (int)JG_ITEM_COUNT(&tracking->sums, struct sum);
    int sampled = (int)jg_min(count, reader->sample.count);
    double span_us = (double)(to_us - from_us);
    for (int i = 0; i < sampled; i++, sum++, reading++) {
        if (__builtin_expect(sum->is_open && jg_known(reading->value), true)) {
            sum->last = reading->value;
            sum->low = jg_min(sum->low, reading->low);
            sum->high = jg_max(sum->high, reading->high);
            sum->area += (double)reading->value * span_us;
        } else {
            begin_anew(tracking, reader, i, from_us, to_us, may_open);
        }
    }
    for (int i = sampled; i < count; i++)
        settle_one(tracking, &reader->series[i], i);
    tracking->to_us = to_us;
}
