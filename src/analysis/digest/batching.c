#include "analysis/digest/batching.h"

/* Consecutive readings of one series, up to the batch's latest sample, in stored units. */
struct sum {
    struct jg_reading reading;
    double area; /* the integral over microseconds */
    int64_t from_us;
    bool is_open;
};

static void add_tracks(struct jg_batch *batch, int count)
{
    struct jg_buffer *tracks = batch->tracks;
    int missing = count - (int)JG_ITEM_COUNT(tracks, struct jg_track);
    /* All at once: a buffer that grows by steps touches twice as many pages. */
    if (missing <= 0 || !jg_buffer_reserve(&batch->sums, (size_t)missing * sizeof(struct sum)) ||
        !jg_buffer_reserve(tracks, (size_t)missing * sizeof(struct jg_track)))
        return;
    while (missing-- > 0) {
        struct jg_track fresh;
        jg_track_init(&fresh, *batch->bucket_us);
        jg_buffer_add(tracks, &fresh, sizeof fresh);
        jg_buffer_add(&batch->sums, &(struct sum){0}, sizeof(struct sum));
    }
}

static void add_to_track(struct jg_batch *batch, const struct jg_reader *reader, int index,
                         const struct sum *sum, int64_t to_us)
{
    const struct jg_series *series = &reader->series[index];
    double last = jg_series_scale(series, sum->reading.value);
    struct jg_interval readings = {sum->from_us,
                                   to_us,
                                   jg_series_scale(series, sum->reading.low),
                                   jg_series_scale(series, sum->reading.high),
                                   last,
                                   series->kind == JG_COUNTER};
    if (sum->is_open && to_us > sum->from_us && sum->reading.low != sum->reading.high)
        readings.mean = sum->area / (double)(to_us - sum->from_us) * (double)series->multiplier /
                        (double)series->divisor;
    jg_track_add(&JG_ITEMS(batch->tracks, struct jg_track)[index], readings, last);
}

static void flush_sum(struct jg_batch *batch, const struct jg_reader *reader, int index)
{
    struct sum *sum = &JG_ITEMS(&batch->sums, struct sum)[index];
    if (sum->is_open)
        add_to_track(batch, reader, index, sum, batch->to_us);
    sum->is_open = false;
}

void jg_batch_flush(struct jg_batch *batch, const struct jg_reader *reader)
{
    for (int i = 0; i < (int)JG_ITEM_COUNT(&batch->sums, struct sum); i++)
        flush_sum(batch, reader, i);
}

static void widen_buckets(struct jg_batch *batch, int64_t to_us)
{
    while (to_us / *batch->bucket_us >= JG_TRACK_BUCKETS)
        *batch->bucket_us *= 2;
    JG_EACH_ITEM (track, batch->tracks, struct jg_track)
        jg_time_grid_fit(&track->grid, track->buckets, to_us);
}

void jg_batch_add(struct jg_batch *batch, const struct jg_reader *reader, int64_t from_us,
                  int64_t to_us)
{
    add_tracks(batch, reader->series_count);
    bool is_in_one_bucket = batch->to_us / *batch->bucket_us == to_us / *batch->bucket_us;
    if (!is_in_one_bucket) {
        jg_batch_flush(batch, reader);
        widen_buckets(batch, to_us);
    }
    struct sum *sum = JG_ITEMS(&batch->sums, struct sum);
    const struct jg_reading *reading = reader->sample.readings;
    int count = (int)JG_ITEM_COUNT(&batch->sums, struct sum);
    int sampled = (int)jg_min(count, reader->sample.count);
    double span_us = (double)(to_us - from_us);
    for (int i = 0; i < sampled; i++, sum++, reading++) {
        if (__builtin_expect(sum->is_open && jg_known(reading->value), true)) {
            sum->reading =
                (struct jg_reading){reading->value, jg_min(sum->reading.low, reading->low),
                                    jg_max(sum->reading.high, reading->high)};
            sum->area += (double)reading->value * span_us;
        } else if (!jg_reader_has(reader, i)) {
            flush_sum(batch, reader, i);
        } else {
            /* Doubles cannot be summed as they are stored, and a track needs its first value. */
            bool may_wait = is_in_one_bucket && reader->series[i].multiplier != 0 &&
                            !isnan(JG_ITEMS(batch->tracks, struct jg_track)[i].first);
            *sum = (struct sum){*reading, (double)reading->value * span_us, from_us, may_wait};
            if (!may_wait)
                add_to_track(batch, reader, i, sum, to_us);
        }
    }
    for (int i = sampled; i < count; i++)
        flush_sum(batch, reader, i);
    batch->to_us = to_us;
}
