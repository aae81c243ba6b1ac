/* The statistics of one time series, in constant memory: over the whole recording, and in each of
 * 32 to 64 buckets of time. */
#pragma once

#include "analysis/series/downsample.h"

enum {
    JG_TRACK_BUCKETS = 64
};

/* Values are in the series' unit, and NAN until one is known. */
struct jg_track {
    double first;
    double last;
    double low;
    double high;
    double area; /* the integral over the seconds in which it was known */
    double known_seconds;

    int64_t last_us;
    struct jg_time_grid grid; /* of the same width in all tracks of a digest */
    float buckets[JG_TRACK_BUCKETS * JG_BUCKET_FLOATS];
};

/* Of a series that was never recorded. Its buckets are empty. */
extern const struct jg_track jg_no_track;

void jg_track_init(struct jg_track *track, int64_t bucket_us);
/* Takes consecutive readings, summed up, and the last of them. */
void jg_track_add(struct jg_track *track, struct jg_interval readings, double last);
double jg_track_mean(const struct jg_track *track);

/* In one bucket of time, or NAN: a gauge's mean, or a counter's rise per second. */
double jg_track_level(const struct jg_track *track, int bucket);
/* A gauge's extremes there, or a counter's value at its end and its start, to seven digits. */
double jg_track_high(const struct jg_track *track, int bucket);
double jg_track_low(const struct jg_track *track, int bucket);
/* For how long the series was known in a bucket. The last bucket is seldom full. */
double jg_track_seconds(const struct jg_track *track, int bucket);

/* Gives the mean in each whole bucket of time in which the series was known, and how many there
 * are. */
size_t jg_track_means(const struct jg_track *track, double means[JG_TRACK_BUCKETS]);
/* The highest value in each of `count` equal parts of the first `span_us`, or NAN. */
void jg_track_outline(const struct jg_track *track, int64_t span_us, double *highs, int count);
