#include "views/export/trace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/digest/digest.h"
#include "analysis/series/downsample.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "views/export/trace_nesting.h"
#include "views/json/parts.h"
#include "views/model/sentences.h"

/* A viewer reads times as doubles. From about 12 days on, their rounding could move the end of a
 * phase past that of the phase around it, so they are whole microseconds. */
#define LATEST_FINE_US 1e12

enum {
    COMMAND_CHARACTERS = 120,
    SAFE_DIGITS = 18, /* of a signed 64-bit integer */
};

struct traced_series {
    bool is_drawn;
    double drawn; /* the latest value that was */
    struct jg_counter counter;
};

/* Over one recording. Times are microseconds since its start. */
struct pass {
    struct jg_trace *trace;
    struct jg_buffer out;
    const struct jg_digest *digest;
    struct jg_json json; /* inside the array of events */
    double offset_us;    /* of this recording's start in the trace */
    int64_t main_pid;
    struct jg_map nesting;
    bool has_shell_thread;
    struct traced_series traced[JG_MOST_SERIES];
};

/* A pid of 0 stands for the main process. */
static int64_t trace_thread(struct pass *pass, int64_t pid, int64_t thread)
{
    int64_t id = jg_trace_id(&pass->trace->ids, pid > 0 ? pid : pass->main_pid, thread);
    pass->out.failed |= id == 0;
    return id;
}

static int64_t trace_pid(struct pass *pass, int64_t pid)
{
    return trace_thread(pass, pid, pid > 0 ? pid : pass->main_pid);
}

/* Perfetto up to version 52 refuses the whole file if a string ends in an escaped backslash. */
static void flush(struct pass *pass)
{
    JG_AUTO_BUFFER text = {.failed = pass->out.failed};
    const char *rest = jg_buffer_text(&pass->out);
    for (const char *escape; (escape = strchr(rest, '\\')) && escape[1]; rest = escape + 2) {
        jg_buffer_add(&text, rest, (size_t)(escape - rest));
        if (escape[1] == '\\' && escape[2] == '"')
            jg_buffer_add_text(&text, "\\u005c");
        else
            jg_buffer_add(&text, escape, 2);
    }
    jg_buffer_add_text(&text, rest);
    jg_export_flush(&pass->trace->output, &text);
    jg_buffer_clear(&pass->out);
}

static void begin(struct pass *pass, const char *kind, const char *name, int64_t pid,
                  int64_t thread, double time_us)
{
    struct jg_json *json = &pass->json;
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "ph", kind);
    jg_json_string(json, "name", name);
    jg_json_integer(json, "pid", pid);
    jg_json_integer(json, "tid", thread);
    jg_json_number(json, "ts", pass->offset_us + time_us);
}

/* Closes the arguments and the event. */
static void end(struct pass *pass)
{
    jg_json_close(&pass->json, '}');
    jg_json_close(&pass->json, '}');
    jg_buffer_add_byte(&pass->out, '\n');
}

static void name_track(struct pass *pass, const char *kind, int64_t pid, int64_t thread,
                       const char *name)
{
    begin(pass, "M", kind, pid, thread, 0);
    jg_json_open(&pass->json, "args", '{');
    jg_json_string(&pass->json, "name", name);
    end(pass);
}

static void name_process(struct pass *pass, int64_t pid, const char *name)
{
    name_track(pass, "process_name", trace_pid(pass, pid), trace_pid(pass, pid), name);
}

static void add_instant(struct pass *pass, const char *category, const char *name, int64_t time_us,
                        const char *message)
{
    begin(pass, "i", name, trace_pid(pass, 0), trace_pid(pass, 0), (double)jg_or(time_us, 0));
    jg_json_string(&pass->json, "cat", category);
    jg_json_string(&pass->json, "s", "p");
    jg_json_open(&pass->json, "args", '{');
    jg_json_string(&pass->json, "message", message);
    end(pass);
}

/* Those of `jobgauge mark` belong to no thread, and share one. */
static int64_t thread_of(struct pass *pass, const struct jg_span_row *span)
{
    if (span->pid > 0)
        return trace_thread(pass, span->pid, span->thread);
    int64_t thread = trace_thread(pass, 0, JG_SHELL_THREAD);
    if (!pass->has_shell_thread)
        name_track(pass, "thread_name", trace_pid(pass, 0), thread, "jobgauge mark");
    pass->has_shell_thread = true;
    return thread;
}

static void begin_span(struct pass *pass, const char *kind, const struct jg_span_row *span,
                       int64_t time_ns)
{
    int64_t pid = trace_pid(pass, span->pid);
    begin(pass, kind, span->name, pid, thread_of(pass, span), (double)time_ns / 1e3);
    jg_json_string(&pass->json, "cat", "phase");
    if (*kind == 'X')
        return;
    /* With a plain "id", Perfetto shows the slice outside its process. */
    char id[24];
    snprintf(id, sizeof id, "0x%llx", (unsigned long long)pass->trace->overlapping);
    jg_json_open(&pass->json, "id2", '{');
    jg_json_string(&pass->json, "local", id);
    jg_json_close(&pass->json, '}');
}

/* Perfetto reads an integer beyond 64 signed bits, such as a random seed, as 0. */
static void quote_long_integers(char *metadata)
{
    bool is_value = false;
    for (char *at = metadata; (at = strchr(at, JG_METADATA_SEPARATOR));) {
        at++;
        is_value = !is_value;
        if (is_value && *at == JG_METADATA_LITERAL &&
            strspn(at + 1 + (at[1] == '-'), "0123456789") > SAFE_DIGITS)
            *at = JG_METADATA_TEXT;
    }
}

static int64_t round_if_late(const struct pass *pass, int64_t time_ns)
{
    bool is_late = pass->offset_us + (double)time_ns / 1e3 >= LATEST_FINE_US;
    return is_late ? time_ns - time_ns % 1000 : time_ns;
}

static void add_span(struct pass *pass, struct jg_span_row *span, bool is_open)
{
    if (span->start_ns < 0 || span->end_ns < span->start_ns)
        return;
    span->start_ns = round_if_late(pass, span->start_ns);
    span->end_ns = round_if_late(pass, span->end_ns);
    quote_long_integers(span->metadata);
    bool nests = jg_nesting_admit(&pass->nesting, thread_of(pass, span), span);
    pass->trace->overlapping += !nests;
    begin_span(pass, nests ? "X" : "b", span, span->start_ns);
    if (nests)
        jg_json_number(&pass->json, "dur", (double)(span->end_ns - span->start_ns) / 1e3);
    jg_json_open(&pass->json, "args", '{');
    if (span->metadata[0])
        jg_json_metadata(&pass->json, "metadata", span->metadata);
    if (is_open)
        jg_json_bool(&pass->json, "unfinished", true);
    end(pass);
    if (nests)
        return;
    begin_span(pass, "e", span, span->end_ns);
    jg_json_open(&pass->json, "args", '{');
    end(pass);
}

static void add_spans(struct pass *pass, struct jg_buffer *spans, bool are_open)
{
    pass->out.failed |= spans->failed;
    jg_nesting_sort(spans);
    JG_EACH_ITEM (span, spans, struct jg_span_row)
        add_span(pass, span, are_open);
}

/* On a thread of its own, since a phase may end after its process was last seen. */
static void add_process(struct pass *pass, const struct jg_process_row *process)
{
    if (process->pid <= 0 || process->start_us < 0 || process->end_us < process->start_us)
        return;
    int64_t pid = trace_pid(pass, process->pid);
    int64_t thread = trace_thread(pass, process->pid, JG_LIFETIME_THREAD);
    /* Perfetto counts an empty name as an error. */
    if (process->pid != pass->main_pid && process->name[0])
        name_process(pass, process->pid, process->name);
    name_track(pass, "thread_name", pid, thread, "lifetime");
    begin(pass, "X", process->name, pid, thread, (double)process->start_us);
    struct jg_json *json = &pass->json;
    jg_json_string(json, "cat", "process");
    jg_json_integer(json, "dur", process->end_us - process->start_us);
    jg_json_open(json, "args", '{');
    jg_json_integer(json, "pid", process->pid);
    jg_json_number(json, "peak_memory_bytes", jg_real(process->peak_kib) * JG_KIB);
    jg_json_number(json, "cpu_seconds", jg_seconds(process->cpu_us));
    end(pass);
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
    begin(pass, "C", name, trace_pid(pass, 0), trace_pid(pass, 0), (double)time_us);
    jg_json_open(&pass->json, "args", '{');
    jg_json_exact(&pass->json, unit, value);
    end(pass);
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    struct pass *pass = context;
    for (int i = 0; i < reader->series_count && !pass->trace->output.write_errno; i++) {
        if (jg_reader_has(reader, i) && reader->series[i].scope != JG_RECORDER)
            draw(pass, reader, i);
    }
    if (pass->out.size > JG_EXPORT_FLUSH_BYTES)
        flush(pass);
}

static void take_instant(struct pass *pass, const struct jg_record *record)
{
    if (record->type == JG_RECORD_ALERT) {
        struct jg_alert alert = {0};
        jg_fields_get(record->payload, jg_alert_fields, &alert);
        add_instant(pass, "alert", alert.name, alert.time_us, alert.message);
    } else if (record->type == JG_RECORD_KILL) {
        struct jg_kill kill = {0};
        jg_fields_get(record->payload, jg_kill_fields, &kill);
        add_instant(pass, "kill", "OOM kill", kill.time_us, kill.name);
    } else if (record->type == JG_RECORD_FAILURE) {
        struct jg_failure failure = {0};
        jg_fields_get(record->payload, jg_failure_fields, &failure);
        if (strcmp(failure.kind, "death") != 0)
            add_instant(pass, "failure", failure.exception[0] ? failure.exception : failure.kind,
                        failure.time_us, failure.message);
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
        pass->offset_us = jg_larger(jg_real(start->unix_us) - jg_real(pass->trace->started_us), 0);
        pass->main_pid = jg_clamp(start->pid, 1, INT32_MAX);
    } else if (record->type == JG_RECORD_SPANS) {
        JG_AUTO_BUFFER spans = {0};
        while (jg_cursor_has_more(&payload) && jg_span_row_get(&payload, &span))
            jg_buffer_add(&spans, &span, sizeof span);
        add_spans(pass, &spans, false);
    } else {
        take_instant(pass, record);
    }
    if (pass->out.size > JG_EXPORT_FLUSH_BYTES)
        flush(pass);
}

static void name_the_job(struct pass *pass)
{
    JG_AUTO_BUFFER name = {0};
    if (jg_known(pass->digest->allocation.rank))
        jg_buffer_printf(&name, "Rank %lld on %s: ", (long long)pass->digest->allocation.rank,
                         pass->digest->start.host);
    jg_describe_command(&name, &pass->digest->start, COMMAND_CHARACTERS);
    name_process(pass, 0, jg_buffer_text(&name));
}

static void add_open_spans_and_processes(struct pass *pass)
{
    JG_AUTO_BUFFER spans = {0};
    int64_t end_ns = jg_clamp(pass->digest->reader.sample.time_us, 0, INT64_MAX / 1000) * 1000;
    JG_EACH_ITEM (open, &pass->digest->marks.open, const struct jg_span_row) {
        struct jg_span_row span = *open;
        span.end_ns = jg_max(end_ns, span.start_ns);
        if (open->end_ns < 0)
            jg_buffer_add(&spans, &span, sizeof span);
    }
    add_spans(pass, &spans, true);
    JG_EACH_ITEM (row, &pass->digest->processes, const struct jg_process_row)
        add_process(pass, row);
    name_the_job(pass);
}

static int check_writes(const struct jg_trace *trace, int status, struct jg_error *error)
{
    return trace->output.write_errno
               ? jg_fail(error, trace->output.write_errno, "cannot write the trace")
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
    pass->json = (struct jg_json){.out = &pass->out, .depth = 2, .has_member = trace->has_event};
    pass->main_pid = 1;
    if (!trace->output.is_begun)
        jg_buffer_add_text(&pass->out, "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n");
    digest->listener = (struct jg_visitor){pass, take_sample, take_record};
    digest->skips_samples = true;
    int status = jg_reader_read_file(&digest->reader, path, error);
    if (status == 0)
        add_open_spans_and_processes(pass);
    if (pass->json.has_member)
        flush(pass);
    trace->has_event = pass->json.has_member;
    jg_trace_ids_end_recording(&trace->ids);
    *damage = digest->reader.damage;
    jg_map_free(&pass->nesting);
    jg_buffer_free(&pass->out);
    free(pass);
    return check_writes(trace, status, error);
}

int jg_trace_finish(struct jg_trace *trace, struct jg_error *error)
{
    if (trace->output.is_begun && !trace->output.write_errno)
        trace->output.write_errno = -jg_write_all(trace->output.fd, "]}\n", 3);
    return check_writes(trace, 0, error);
}
