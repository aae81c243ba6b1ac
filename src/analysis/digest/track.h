/* What is kept of one series in constant memory: its extremes, its mean and its outline. */
#ifndef JG_ANALYSIS_DIGEST_TRACK_H
#define JG_ANALYSIS_DIGEST_TRACK_H

#include "recording/sample.h"

enum {
    JG_TRACK_BUCKETS = 64
};

struct jg_bucket {
    float low, high;
    float amount;  /* a gauge's integral, or a counter's rise */
    float seconds; /* in which it was known */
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
    int64_t bucket_us;     /* the same in all tracks of a digest; doubles as the job grows older */
    int64_t latest_bucket; /* in which the latest readings began */
    struct jg_bucket buckets[JG_TRACK_BUCKETS];
};

/* Readings that follow one another, summed up. They stand for the time from `from_us`, the sample
 * before the first, up to `to_us`. */
struct jg_readings {
    double first, last, low, high;
    double mean;
    int64_t from_us, to_us;
};

/* Of a series that was never recorded. It has no outline. */
extern const struct jg_track jg_no_track;

void jg_track_init(struct jg_track *track, int64_t bucket_us);
void jg_track_halve_resolution(struct jg_track *track);
/* The stretch must end within the track's buckets. */
void jg_track_add(struct jg_track *track, enum jg_kind kind, const struct jg_readings *stretch);
double jg_track_mean(const struct jg_track *track);

/* In one bucket of time, or NAN: a gauge's mean, or a counter's rise per second. */
double jg_track_level(const struct jg_track *track, int bucket);
/* A gauge's extremes there, or a counter's value at its end and its start, to seven digits. */
double jg_track_high(const struct jg_track *track, int bucket);
double jg_track_low(const struct jg_track *track, int bucket);
/* For how long it was known there: less than the whole in the last bucket. */
double jg_track_seconds(const struct jg_track *track, int bucket);

/* Gives the mean in each whole bucket of time in which it was known, and how many there are. */
size_t jg_track_means(const struct jg_track *track, double means[JG_TRACK_BUCKETS]);
/* The highest value in each of `count` equal parts of the first `span_us`, or NAN. */
void jg_track_outline(const struct jg_track *track, int64_t span_us, double *highs, int count);

#endif
