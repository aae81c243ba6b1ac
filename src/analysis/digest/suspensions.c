#include "analysis/digest/suspensions.h"

#include "analysis/series/downsample.h"
#include "base/clock.h"

enum {
    MOST_SPANS = 512
};

struct span {
    int64_t from_us, length_us;
};

static void join_neighbours(struct jg_buffer *list)
{
    struct span *spans = JG_ITEMS(list, struct span);
    for (size_t i = 0; i < MOST_SPANS / 2; i++)
        spans[i] = (struct span){spans[2 * i].from_us,
                                 spans[2 * i].length_us + spans[2 * i + 1].length_us};
    list->size /= 2;
}

void jg_suspension_log_add(struct jg_suspension_log *log, struct jg_cursor payload)
{
    struct jg_suspension record;
    jg_fields_get(payload, jg_suspension_fields, &record);
    if (!jg_known(record.from_us))
        return;
    int64_t from_us = jg_clamp(record.from_us, log->last_end_us, JG_LATEST_TIME_US);
    log->is_open = !jg_known(record.to_us);
    log->open_from_us = from_us;
    if (log->is_open)
        return;
    log->last_end_us = jg_clamp(record.to_us, from_us, JG_LATEST_TIME_US);
    struct span span = {from_us, log->last_end_us - from_us};
    log->total_us += span.length_us;
    if (JG_ITEM_COUNT(&log->ended, struct span) == MOST_SPANS)
        join_neighbours(&log->ended);
    jg_buffer_add(&log->ended, &span, sizeof span);
}

int64_t jg_run_time_us(const struct jg_suspension_log *log, int64_t time_us)
{
    if (time_us <= 0)
        return time_us;
    if (time_us >= log->last_end_us)
        return (log->is_open ? jg_min(time_us, log->open_from_us) : time_us) - log->total_us;
    int64_t run_us = time_us;
    JG_EACH_ITEM (span, &log->ended, const struct span)
        run_us -= jg_clamp(time_us - span->from_us, 0, span->length_us);
    return run_us;
}

double jg_recording_seconds(const struct jg_suspension_log *log, double run_seconds)
{
    double seconds = run_seconds;
    JG_EACH_ITEM (span, &log->ended, const struct span)
        seconds += seconds > jg_seconds(span->from_us) ? jg_seconds(span->length_us) : 0;
    return seconds;
}
