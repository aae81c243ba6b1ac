#include "collect/limits/climb.h"

#include "base/clock.h"
#include "base/text.h"

/* A process that has been refused takes a moment to complain and to free its memory. */
#define LEAST_PAUSE_US JG_SECOND

enum {
    READINGS_BEFORE_LIMIT = 4
};

void jg_climb_take(struct jg_climb *climb, int64_t value, int64_t now_us)
{
    if (climb->has_reading && value > climb->peak) {
        climb->rises[1] = climb->rises[0];
        climb->spans_us[1] = climb->spans_us[0];
        climb->rises[0] = value - climb->peak;
        climb->spans_us[0] = jg_max(now_us - climb->rose_us, 1);
    }
    if (!climb->has_reading || value > climb->peak) {
        climb->peak = value;
        climb->rose_us = now_us;
    }
    climb->is_at_peak = value == climb->peak;
    climb->at_peak_us = climb->is_at_peak ? now_us : climb->at_peak_us;
    climb->read_us = now_us;
    climb->has_reading = true;
}

static bool is_rising(const struct jg_climb *climb, int64_t now_us)
{
    int64_t usual_us = jg_min(climb->spans_us[0], climb->spans_us[1]);
    return climb->has_reading && now_us - climb->rose_us <= jg_max(2 * usual_us, LEAST_PAUSE_US);
}

/* The slower of the last two, so that a single jump is no trend. */
static double rise_per_us(const struct jg_climb *climb)
{
    return climb->rises[1] > 0 ? jg_smaller((double)climb->rises[0] / (double)climb->spans_us[0],
                                            (double)climb->rises[1] / (double)climb->spans_us[1])
                               : 0;
}

int64_t jg_climb_wanted_gap_us(const struct jg_climb *climb, int64_t limit, int64_t now_us)
{
    if (!jg_known(limit) || climb->rises[0] == 0 || climb->peak < limit / 4 ||
        !is_rising(climb, now_us))
        return INT64_MAX;
    double left_us = (double)jg_max(limit - climb->peak, 0) * (double)climb->spans_us[0] /
                     (double)climb->rises[0];
    return (int64_t)jg_smaller(left_us / READINGS_BEFORE_LIMIT, 3600.0 * JG_SECOND);
}

void jg_climb_describe(const struct jg_climb *climb, enum jg_system_limit which, int64_t limit,
                       int64_t end_us, struct jg_limit_record *record)
{
    jg_fields_reset(jg_limit_record_fields, record);
    jg_text_copy(record->name, sizeof record->name, jg_system_limits[which].name);
    record->limit = limit;
    record->time_us = end_us;
    if (!climb->has_reading)
        return;
    record->used = climb->peak;
    record->time_us = climb->is_at_peak ? end_us : climb->at_peak_us;
    if (!is_rising(climb, end_us))
        return;
    record->time_us = end_us;
    double unseen = climb->rose_us == climb->read_us
                        ? rise_per_us(climb) * (double)(end_us - climb->read_us)
                        : 0;
    record->step = jg_max(jg_min(climb->rises[0], climb->rises[1]),
                          (int64_t)jg_smaller(unseen, (double)limit));
}
