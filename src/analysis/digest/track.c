#include "analysis/digest/track.h"

#include <float.h>

#include "base/clock.h"

const struct jg_track jg_no_track = {.first = NAN, .last = NAN, .low = NAN, .high = NAN};
static const struct jg_bucket empty = {.low = NAN, .high = NAN};

void jg_track_init(struct jg_track *track, int64_t bucket_us)
{
    *track = jg_no_track;
    track->bucket_us = bucket_us;
    for (int i = 0; i < JG_TRACK_BUCKETS; i++)
        track->buckets[i] = empty;
}

/* A job's own gauge may be any double. */
static float narrowed(double value)
{
    return value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : (float)value;
}

static struct jg_bucket joined(struct jg_bucket a, struct jg_bucket b)
{
    return (struct jg_bucket){(float)jg_smaller(a.low, b.low), (float)jg_larger(a.high, b.high),
                              narrowed((double)a.amount + b.amount), a.seconds + b.seconds};
}

void jg_track_halve_resolution(struct jg_track *track)
{
    for (size_t i = 0; i < JG_TRACK_BUCKETS; i++)
        track->buckets[i] = i < JG_TRACK_BUCKETS / 2
                                ? joined(track->buckets[2 * i], track->buckets[2 * i + 1])
                                : empty;
    track->bucket_us *= 2;
    track->latest_bucket /= 2;
}

/* The part of a counter's even rise that falls between two moments of its stretch. */
static struct jg_bucket part_of_rise(const struct jg_readings *rise, int64_t from_us, int64_t to_us)
{
    double span_us = (double)(rise->to_us - rise->from_us), gain = rise->last - rise->first;
    double before = span_us > 0 ? (double)(from_us - rise->from_us) / span_us : 0;
    double after = span_us > 0 ? (double)(to_us - rise->from_us) / span_us : 1;
    return (struct jg_bucket){
        narrowed(rise->first + gain * before), narrowed(rise->first + gain * after),
        narrowed(gain * (after - before)), (float)jg_seconds(to_us - from_us)};
}

static void fill_buckets(struct jg_track *track, enum jg_kind kind,
                         const struct jg_readings *stretch)
{
    int64_t width_us = track->bucket_us;
    /* Time only goes on, and stepping is far quicker than dividing. */
    while (track->latest_bucket + 1 < JG_TRACK_BUCKETS &&
           (track->latest_bucket + 1) * width_us <= stretch->from_us)
        track->latest_bucket++;
    for (int64_t i = track->latest_bucket; i < JG_TRACK_BUCKETS && i * width_us <= stretch->to_us;
         i++) {
        int64_t from_us = jg_max(stretch->from_us, i * width_us);
        int64_t to_us = jg_min(stretch->to_us, (i + 1) * width_us);
        double seconds = jg_seconds(to_us - from_us);
        struct jg_bucket part =
            kind == JG_COUNTER
                ? part_of_rise(stretch, from_us, to_us)
                : (struct jg_bucket){narrowed(stretch->low), narrowed(stretch->high),
                                     narrowed(stretch->mean * seconds), (float)seconds};
        track->buckets[i] = joined(track->buckets[i], part);
    }
}

void jg_track_add(struct jg_track *track, enum jg_kind kind, const struct jg_readings *stretch)
{
    struct jg_readings spread = *stretch;
    /* A counter rose since it was last known. Its first value tells nothing of the time before. */
    if (kind == JG_COUNTER && !isnan(track->last)) {
        spread.first = track->last;
        spread.from_us = track->last_us;
    } else if (kind == JG_COUNTER) {
        spread.from_us = spread.to_us;
    }
    if (isnan(track->first))
        track->first = stretch->first;
    track->last = stretch->last;
    track->last_us = stretch->to_us;
    track->low = jg_smaller(track->low, stretch->low);
    track->high = jg_larger(track->high, stretch->high);
    fill_buckets(track, kind, &spread);
    if (kind != JG_GAUGE)
        return;
    track->area += stretch->mean * jg_seconds(stretch->to_us - stretch->from_us);
    track->known_seconds += jg_seconds(stretch->to_us - stretch->from_us);
}

double jg_track_mean(const struct jg_track *track)
{
    return track->known_seconds > 0 ? track->area / track->known_seconds : track->last;
}

static const struct jg_bucket *bucket_of(const struct jg_track *track, int bucket)
{
    return track->bucket_us && bucket >= 0 && bucket < JG_TRACK_BUCKETS ? &track->buckets[bucket]
                                                                        : &empty;
}

double jg_track_level(const struct jg_track *track, int bucket)
{
    const struct jg_bucket *found = bucket_of(track, bucket);
    return found->seconds > 0 ? (double)found->amount / found->seconds : NAN;
}

double jg_track_high(const struct jg_track *track, int bucket)
{
    return bucket_of(track, bucket)->high;
}

double jg_track_low(const struct jg_track *track, int bucket)
{
    return bucket_of(track, bucket)->low;
}

double jg_track_seconds(const struct jg_track *track, int bucket)
{
    return bucket_of(track, bucket)->seconds;
}

size_t jg_track_means(const struct jg_track *track, double means[JG_TRACK_BUCKETS])
{
    size_t count = 0;
    for (int i = 0; track->bucket_us && i < track->last_us / track->bucket_us; i++) {
        if (track->buckets[i].seconds > 0)
            means[count++] = jg_track_level(track, i);
    }
    return count;
}

void jg_track_outline(const struct jg_track *track, int64_t span_us, double *highs, int count)
{
    int buckets = (int)jg_clamp(span_us / jg_max(track->bucket_us, 1) + 1, 1, JG_TRACK_BUCKETS);
    for (int part = 0; part < count; part++) {
        int first = buckets * part / count;
        highs[part] = jg_track_high(track, first);
        for (int i = first + 1; i < buckets * (part + 1) / count; i++)
            highs[part] = jg_larger(highs[part], jg_track_high(track, i));
    }
}
