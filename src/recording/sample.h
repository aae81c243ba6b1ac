/* The coding of samples: each holds only what changed since the one before. */
#pragma once

#include "recording/series.h"

struct jg_reading {
    int64_t value; /* the latest, or JG_UNKNOWN */
    int64_t low;   /* the extremes since the previous sample in the file */
    int64_t high;
};

struct jg_sample {
    int64_t time_us;
    int count;       /* series from here up are unknown */
    bool has_ranges; /* set by jg_sample_get() if any extreme may differ from its value */
    struct jg_reading readings[JG_MOST_SERIES];
};

static inline struct jg_reading jg_reading_of(int64_t value)
{
    return (struct jg_reading){value, value, value};
}

/* Makes `state` what a key sample is coded against: time 0, and nothing known. */
void jg_sample_reset(struct jg_sample *state);
/* Appends the difference between `state` and `sample`, and moves `state` on. */
void jg_sample_put(struct jg_buffer *out, struct jg_sample *state, const struct jg_sample *sample);
/* Applies a payload to `state`. After false, `state` is useless until the next key sample. */
bool jg_sample_get(struct jg_cursor payload, struct jg_sample *state);
