#include "views/export/trace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/digest/digest.h"
#include "analysis/series/downsample.h"
#include "base/clock.h"
#include "base/files.h"
#include "views/export/trace_events.h"
#include "views/model/sentences.h"

enum {
    FLUSH_BYTES = 64 << 10,
    COMMAND_CHARACTERS = 120
};

struct traced_series {
    bool is_drawn;
    double drawn; /* the latest value that was */
    struct jg_counter counter;
};

struct pass {
    struct jg_trace *trace;
    struct jg_buffer out;
    const struct jg_digest *digest;
    struct jg_trace_events events;
    struct traced_series traced[JG_MOST_SERIES];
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
static void draw(struct pass *pass, const struct jg_reader *reader, int index)
{
    const struct jg_series *series = &reader->series[index];
    const struct jg_reading *reading = &reader->sample.readings[index];
    struct traced_series *traced = &pass->traced[index];
    bool is_rate = is_drawn_as_rate(series), is_own = series->scope == JG_OWN_GAUGE;
    int64_t time_us = is_rate ? traced->counter.time_us : reader->sample.time_us;
    double value = jg_series_scale(series, reading->high);
    if (is_rate)
        value = jg_counter_rate(&traced->counter, value, reader->sample.time_us);
    if (!isfinite(value) || (value == traced->drawn && (traced->is_drawn || !is_own)))
        return;
    traced->is_drawn = true;
    traced->drawn = value;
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
            draw(pass, reader, i);
    }
    if (pass->out.size > FLUSH_BYTES)
        flush(pass);
}

static void take_instant(struct pass *pass, const struct jg_record *record)
{
    if (record->type == JG_RECORD_ALERT) {
        struct jg_alert alert = {0};
        jg_fields_get(record->payload, jg_alert_fields, &alert);
        jg_trace_instant(&pass->events, "alert", alert.name, alert.time_us, alert.message);
    } else if (record->type == JG_RECORD_KILL) {
        struct jg_kill kill = {0};
        jg_fields_get(record->payload, jg_kill_fields, &kill);
        jg_trace_instant(&pass->events, "kill", "OOM kill", kill.time_us, kill.name);
    } else if (record->type == JG_RECORD_FAILURE) {
        struct jg_failure failure = {0};
        jg_fields_get(record->payload, jg_failure_fields, &failure);
        jg_trace_instant(&pass->events, "failure",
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
    const struct jg_start *start = &pass->digest->start;
    struct jg_cursor payload = record->payload;
    struct jg_span_row span;
    if (record->type == JG_RECORD_START) {
        pass->events.offset_us =
            jg_larger(jg_real(start->unix_us) - jg_real(pass->trace->started_us), 0);
        pass->events.main_pid = jg_clamp(start->pid, 1, INT32_MAX);
    } else if (record->type == JG_RECORD_SPANS) {
        while (jg_cursor_has_more(&payload) && jg_span_row_get(&payload, &span))
            jg_trace_span(&pass->events, &span, false);
    } else {
        take_instant(pass, record);
    }
    if (pass->out.size > FLUSH_BYTES)
        flush(pass);
}

static void name_the_job(struct pass *pass)
{
    JG_AUTO_BUFFER name = {0};
    if (jg_known(pass->digest->allocation.rank))
        jg_buffer_printf(&name, "Rank %lld on %s: ", (long long)pass->digest->allocation.rank,
                         pass->digest->start.host);
    jg_describe_command(&name, &pass->digest->start, COMMAND_CHARACTERS);
    jg_trace_name_process(&pass->events, 0, jg_buffer_text(&name));
}

static void add_open_spans_and_processes(struct pass *pass)
{
    const struct jg_span_row *open = JG_ITEMS(&pass->digest->marks.open, struct jg_span_row);
    int64_t end_ns = jg_clamp(pass->digest->reader.sample.time_us, 0, INT64_MAX / 1000) * 1000;
    /* The innermost first, as if they ended now. */
    for (size_t i = JG_ITEM_COUNT(&pass->digest->marks.open, struct jg_span_row); i-- > 0;) {
        struct jg_span_row span = open[i];
        span.end_ns = jg_max(end_ns, span.start_ns);
        if (open[i].end_ns < 0)
            jg_trace_span(&pass->events, &span, true);
    }
    JG_EACH_ITEM (row, &pass->digest->processes, const struct jg_process_row)
        jg_trace_process(&pass->events, row);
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
    JG_AUTO_DIGEST digest = jg_digest_new();
    struct pass *pass = digest ? calloc(1, sizeof *pass) : NULL;
    if (!pass)
        return jg_fail(error, ENOMEM, "cannot read %s", path);
    pass->trace = trace;
    pass->digest = digest;
    pass->events.json =
        (struct jg_json){.out = &pass->out, .depth = 2, .has_member = trace->has_event};
    pass->events.recording = trace->recordings++;
    pass->events.main_pid = 1;
    pass->events.overlapping = trace->overlapping;
    digest->listener = (struct jg_visitor){pass, take_sample, take_record};
    digest->skips_samples = true;
    int status = jg_reader_read_file(&digest->reader, path, error);
    if (status == 0)
        add_open_spans_and_processes(pass);
    if (pass->out.size > 0)
        flush(pass);
    trace->has_event = pass->events.json.has_member;
    trace->overlapping = pass->events.overlapping;
    *damage = digest->reader.damage;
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
