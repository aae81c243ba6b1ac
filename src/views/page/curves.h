/* The time series that a page draws, each as one bucket for every window of time. */
#pragma once

#include "analysis/series/downsample.h"
#include "recording/reader.h"

struct jg_curve_spec {
    enum jg_scope scope;
    enum jg_metric metric;
    int digits;
    bool has_extremes;          /* else the page has only its mean */
    enum jg_metric peak_metric; /* that knows of spikes between samples, or JG_METRIC_COUNT */
};
/* NULL if the page leaves this series out. */
const struct jg_curve_spec *jg_curve_spec_find(const struct jg_series *series);

/* The flight recorder's ticks overlap the samples, so each stream has its own counters and peaks.
 */
enum jg_stream {
    JG_SAMPLE_STREAM,
    JG_DETAIL_STREAM,
    JG_STREAMS
};

/* A counter is drawn as its rate. */
struct jg_curve {
    const struct jg_curve_spec *spec;
    struct jg_series series;
    int index, peak_index; /* among the recording's series; the second may be -1 */
    double factor;         /* from stored values to the unit; 0 for doubles */
    struct jg_counter counters[JG_STREAMS];
    double peaks[JG_STREAMS];  /* the highest so far */
    size_t peak_window;        /* in which the peak last rose */
    size_t rate_window;        /* of the latest rate */
    struct jg_bucket *buckets; /* owned; one for each window */
};

/* Returns false without memory. */
bool jg_curve_init(struct jg_curve *curve, const struct jg_series *series, int index,
                   size_t windows);

struct jg_tick {
    const struct jg_series *series; /* all of the recording's */
    const struct jg_sample *sample;
    enum jg_stream stream;
    size_t window;
    int64_t time_us;
    double seconds; /* since the tick before */
};
void jg_curves_add(struct jg_buffer *curves, const struct jg_tick *tick);
