/* The figures that `monitor` offers, under milalib's names and units where it has them. */
#pragma once

#include "collect/survey.h"

enum jg_gauge_source {
    JG_FROM_CORES,
    JG_FROM_SHARE, /* of the allocation's memory */
    JG_FROM_ROOM,  /* what is left of it */
    JG_FROM_LEVEL,
    JG_FROM_RATE, /* of a counter of seconds */
};

struct jg_gauge {
    const char *name; /* NULL ends the table */
    const char *unit;
    const char *help; /* NULL for that of the metric */
    bool is_default;
    enum jg_gauge_source source;
    enum jg_metric metric;
    enum jg_scope scope;
    double factor; /* from the metric's unit to the gauge's */
};
extern const struct jg_gauge jg_gauges[];

/* Zero it, and set `survey`. */
struct jg_gauge_reader {
    struct jg_survey *survey;
    struct jg_buffer cores;
    int64_t before_us;
    int before_count;
    int64_t before[JG_MOST_SERIES];
};

typedef void (*jg_gauge_taker)(void *context, const struct jg_gauge *gauge, const char *device,
                               double value);

/* Takes a sample. Rates are over the time since the one before. */
void jg_gauge_reader_sample(struct jg_gauge_reader *reader, int64_t patience_us);
/* Gives the gauge's value on each device where it is known. */
void jg_gauge_read(const struct jg_gauge_reader *reader, const struct jg_gauge *gauge,
                   jg_gauge_taker take, void *context);
