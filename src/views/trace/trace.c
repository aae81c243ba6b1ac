#include "views/trace/trace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/digest/marks.h"
#include "base/clock.h"
#include "base/files.h"
#include "views/model/sentences.h"
#include "views/trace/events.h"

enum {
    FLUSH_BYTES = 64 << 10,
    COMMAND_CHARACTERS = 120
};

/* What was last drawn of a series. */
struct counter {
    bool is_known, is_drawn;
    double drawn, total;
    int64_t time_us;
};

struct pass {
    struct jg_trace *trace;
    struct jg_buffer out;
    struct jg_start start;
    struct jg_allocation allocation;
    struct jg_mark_log marks;
    struct jg_buffer processes; /* the payload of the latest such record */
    struct jg_trace_events events;
    struct counter counters[JG_MOST_SERIES];
    struct jg_reader reader;
};

static void send(struct jg_trace *trace, const char *bytes, size_t size)
{
    if (!trace->write_errno)
        trace->write_errno = -jg_write_all(trace->fd, bytes, size);
}

static void flush(struct pass *pass)
{
    static const char head[] = "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n";
    struct jg_trace *trace = pass->trace;
    if (pass->out.failed && !trace->write_errno)
        trace->write_errno = ENOMEM;
    if (!trace->is_begun)
        send(trace, head, sizeof head - 1);
    trace->is_begun = true;
    send(trace, pass->out.data, pass->out.size);
    jg_buffer_clear(&pass->out);
}

static bool is_drawn_as_rate(const struct jg_series *series)
{
    return series->kind == JG_COUNTER &&
           (series->metric == JG_METRIC_COUNT || !jg_metrics[series->metric].is_peak);
}

/* A viewer holds a value until the next. So only changes are drawn, a rate at the start of its
 * interval, and a series that stays at 0 not at all. */
static void draw(struct pass *pass, int index)
{
    const struct jg_series *series = &pass->reader.series[index];
    const struct jg_reading *reading = &pass->reader.sample.readings[index];
    struct counter *counter = &pass->counters[index], before = *counter;
    int64_t time_us = pass->reader.sample.time_us;
    bool is_rate = is_drawn_as_rate(series);
    double value = jg_series_scale(series, reading->high);
    if (before.is_known && time_us <= before.time_us && is_rate)
        return;
    *counter = (struct counter){true, before.is_drawn, before.drawn, value, time_us};
    if (is_rate) {
        value =
            before.is_known ? (value - before.total) / jg_seconds(time_us - before.time_us) : NAN;
        time_us = before.time_us;
    }
    bool is_own = series->scope == JG_OWN_GAUGE;
    if (!isfinite(value) || (value == before.drawn && (before.is_drawn || !is_own)))
        return;
    counter->is_drawn = true;
    counter->drawn = value;
    char name[sizeof series->device + sizeof series->name], unit[sizeof series->unit + 8];
    snprintf(name, sizeof name, "%s %s", series->device, series->name);
    snprintf(unit, sizeof unit, "%s%s", series->unit[0] ? series->unit : "value",
             is_rate ? "/s" : "");
    jg_trace_counter(&pass->events, name, unit, time_us, value);
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    struct pass *pass = context;
    for (int i = 0; i < reader->series_count && !pass->trace->write_errno; i++) {
        if (jg_reader_has(reader, i) && reader->series[i].scope != JG_RECORDER)
            draw(pass, i);
    }
    if (pass->out.size > FLUSH_BYTES)
        flush(pass);
}

static void take_start(struct pass *pass, struct jg_cursor payload)
{
    jg_fields_get(payload, jg_start_fields, &pass->start);
    double offset_us = jg_real(pass->start.unix_us) - jg_real(pass->trace->started_us);
    pass->events.offset_us = jg_larger(offset_us, 0);
    pass->events.main_pid = jg_clamp(pass->start.pid, 1, INT32_MAX);
}

static void take_moment(struct pass *pass, const struct jg_record *record)
{
    if (record->type == JG_RECORD_ALERT) {
        struct jg_alert alert = {0};
        jg_fields_get(record->payload, jg_alert_fields, &alert);
        jg_trace_moment(&pass->events, "alert", alert.name, alert.time_us, alert.message);
    } else if (record->type == JG_RECORD_KILL) {
        struct jg_kill kill = {0};
        jg_fields_get(record->payload, jg_kill_fields, &kill);
        jg_trace_moment(&pass->events, "kill", "OOM kill", kill.time_us, kill.name);
    } else if (record->type == JG_RECORD_FAILURE) {
        struct jg_failure failure = {0};
        jg_fields_get(record->payload, jg_failure_fields, &failure);
        jg_trace_moment(&pass->events, "failure",
                        failure.exception[0] ? failure.exception : failure.kind, failure.time_us,
                        failure.message);
        jg_failure_free(&failure);
    }
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    (void)reader;
    struct pass *pass = context;
    struct jg_cursor payload = record->payload;
    struct jg_span_row span;
    switch (record->type) {
    case JG_RECORD_START:
        take_start(pass, payload);
        break;
    case JG_RECORD_ALLOCATION:
        jg_fields_get(payload, jg_allocation_fields, &pass->allocation);
        break;
    case JG_RECORD_SPANS:
        while (jg_cursor_has_more(&payload) && jg_span_row_get(&payload, &span))
            jg_trace_span(&pass->events, &span, false);
        break;
    case JG_RECORD_OPEN_PHASES:
        jg_mark_log_add(&pass->marks, record);
        break;
    case JG_RECORD_PROCESSES:
        jg_buffer_clear(&pass->processes);
        jg_buffer_add(&pass->processes, payload.at, (size_t)(payload.end - payload.at));
        break;
    default:
        take_moment(pass, record);
        break;
    }
    if (pass->out.size > FLUSH_BYTES)
        flush(pass);
}

static void name_the_job(struct pass *pass)
{
    JG_AUTO_BUFFER name = {0};
    if (jg_known(pass->allocation.rank))
        jg_buffer_printf(&name, "Rank %lld on %s: ", (long long)pass->allocation.rank,
                         pass->start.host);
    jg_describe_command(&name, &pass->start, COMMAND_CHARACTERS);
    jg_trace_name_process(&pass->events, 0, jg_buffer_text(&name));
}

static void add_the_rest(struct pass *pass)
{
    const struct jg_span_row *open = JG_ITEMS(&pass->marks.open, struct jg_span_row);
    int64_t end_ns = jg_clamp(pass->reader.sample.time_us, 0, INT64_MAX / 1000) * 1000;
    /* The innermost first, as if they ended now. */
    for (size_t i = JG_ITEM_COUNT(&pass->marks.open, struct jg_span_row); i-- > 0;) {
        struct jg_span_row span = open[i];
        span.end_ns = jg_max(end_ns, span.start_ns);
        if (open[i].end_ns < 0)
            jg_trace_span(&pass->events, &span, true);
    }
    struct jg_cursor payload = jg_cursor_over(&pass->processes);
    for (struct jg_process_row row;
         jg_cursor_has_more(&payload) && jg_process_row_get(&payload, &row);)
        jg_trace_process(&pass->events, &row);
    name_the_job(pass);
}

static int check_writes(const struct jg_trace *trace, int status, struct jg_error *error)
{
    return trace->write_errno ? jg_fail(error, trace->write_errno, "cannot write the trace")
                              : status;
}

int jg_trace_add(struct jg_trace *trace, const char *path, struct jg_damage *damage,
                 struct jg_error *error)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (!pass)
        return jg_fail(error, ENOMEM, "cannot read %s", path);
    pass->trace = trace;
    pass->allocation.rank = JG_UNKNOWN;
    pass->events.json =
        (struct jg_json){.out = &pass->out, .depth = 2, .has_member = trace->has_event};
    pass->events.recording = trace->recordings++;
    pass->events.main_pid = 1;
    pass->events.overlapping = trace->overlapping;
    pass->reader.visitor = (struct jg_visitor){pass, take_sample, take_record};
    int status = jg_reader_read_file(&pass->reader, path, error);
    if (status == 0)
        add_the_rest(pass);
    if (pass->out.size > 0)
        flush(pass);
    trace->has_event = pass->events.json.has_member;
    trace->overlapping = pass->events.overlapping;
    *damage = pass->reader.damage;
    jg_reader_free(&pass->reader);
    jg_mark_log_free(&pass->marks);
    jg_buffer_free(&pass->start.command);
    jg_buffer_free(&pass->processes);
    jg_buffer_free(&pass->out);
    free(pass);
    return check_writes(trace, status, error);
}

int jg_trace_finish(struct jg_trace *trace, struct jg_error *error)
{
    if (trace->is_begun)
        send(trace, "]}\n", 3);
    return check_writes(trace, 0, error);
}
