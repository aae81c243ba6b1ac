/* A meter is one figure of a job against its limit, in words:
 *
 *   Memory   peak        207 MiB   of 1.00 GiB   (20%)     , details, more details
 *   label    statistic   value     limit         percent
 *
 * The text summary draws it as a row, the page as a card and `top` as a bar. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "recording/metrics.h"
#include "views/model/tone.h"

enum jg_prominence {
    JG_METER_MAIN,
    JG_METER_MINOR,    /* has no bar */
    JG_METER_FOOTNOTE, /* and is left out where there is little room */
};

/* Its texts may hold any bytes, and any may be empty. */
struct jg_meter {
    char label[24];
    const char *statistic; /* static */
    struct jg_label value;
    char limit[48];
    char details[256]; /* clauses after commas, the most important first */

    double share, peak_share; /* of the limit, or NAN */
    bool shows_percent;
    bool limit_is_for_scale; /* of a bar: the size of the machine, which nobody asked for */
    bool continues;          /* the meter before it, on the same line if there are lines */
    enum jg_prominence prominence;
    enum jg_tone tone;
    enum jg_hue hue;
    enum jg_metric metric; /* of the tree, for a sparkline; or JG_METRIC_COUNT */
};

struct jg_meter jg_meter_of(const char *label, const char *statistic, struct jg_label value,
                            enum jg_hue hue);
/* For a limit that kills a job which reaches it, so that the tone warns. `limit` may be NAN. */
void jg_meter_set_limit(struct jg_meter *meter, double used, double limit,
                        struct jg_label (*format)(double value));
void jg_meter_add_detail(struct jg_meter *meter, const char *format, ...) JG_PRINTF(2);
void jg_meters_add(struct jg_buffer *meters, const struct jg_meter *meter);

/* From the statistic to the percentage. Beside a bar, it has the limit in any case, and no
 * percentage. */
struct jg_meter_text {
    char text[160];
} jg_meter_text(const struct jg_meter *meter, bool has_bar);
