#include "views/export.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "recording/phases.h"
#include "recording/records.h"

enum {
    FLUSH_BYTES = 64 << 10
};

struct pass {
    struct jg_export *export;
    struct jg_line line;
    double started_at; /* 0 if the first record is lost, which leaves seconds since the start */
    struct jg_buffer out;
    struct jg_buffer processes; /* the payload of the latest such record */
    char device[JG_NAME_BYTES + 32];
    struct jg_sample detail;
    struct jg_reader reader;
};

static void flush(struct pass *pass)
{
    struct jg_export *export = pass->export;
    JG_AUTO_BUFFER heading = {0};
    if (!export->begun)
        jg_lines_begin(&heading, export->format, export->names_recordings);
    export->begun = true;
    int status = pass->out.failed ? -ENOMEM : -export->write_errno;
    if (status == 0)
        status = jg_write_all(export->fd, heading.data, heading.size);
    if (status == 0)
        status = jg_write_all(export->fd, pass->out.data, pass->out.size);
    export->write_errno = -status;
    jg_buffer_clear(&pass->out);
}

static void add(struct pass *pass, const char *name, const char *statistic, double value,
                const char *unit)
{
    pass->line.name = name;
    pass->line.statistic = statistic;
    pass->line.value = value;
    pass->line.unit = unit;
    jg_lines_add(&pass->out, pass->export->format, &pass->line);
    if (pass->out.size > FLUSH_BYTES)
        flush(pass);
}

static void add_sample(struct pass *pass, const struct jg_sample *sample)
{
    const struct jg_reader *reader = &pass->reader;
    pass->line.timestamp = pass->started_at + jg_seconds(sample->time_us);
    for (int i = 0; i < reader->series_count && i < sample->count && !pass->export->write_errno;
         i++) {
        if (!reader->series[i].name[0] || !jg_known(sample->readings[i].value))
            continue;
        const struct jg_series *series = &reader->series[i];
        const struct jg_reading *reading = &sample->readings[i];
        pass->line.device = series->device;
        pass->line.is_exact = series->scope == JG_OWN_GAUGE;
        add(pass, series->name, series->kind == JG_COUNTER ? "total" : "point",
            jg_series_scale(series, reading->value), series->unit);
        if (reading->low == reading->high)
            continue;
        add(pass, series->name, "min", jg_series_scale(series, reading->low), series->unit);
        add(pass, series->name, "max", jg_series_scale(series, reading->high), series->unit);
    }
    pass->line.is_exact = false;
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    add_sample(context, &reader->sample);
}

static void add_detail(struct pass *pass, struct jg_cursor payload)
{
    jg_sample_reset(&pass->detail);
    while (jg_cursor_has_more(&payload) && jg_sample_get(jg_get_bytes(&payload), &pass->detail))
        add_sample(pass, &pass->detail);
}

/* Gives each single process of a list of rows, as the line's device. */
static bool next_process(struct pass *pass, struct jg_cursor *payload, struct jg_process_row *row)
{
    while (jg_cursor_has_more(payload) && jg_process_row_get(payload, row)) {
        snprintf(pass->device, sizeof pass->device, "pid %lld %s", (long long)row->pid, row->name);
        pass->line.device = pass->device;
        if (row->pid != 0)
            return true;
    }
    return false;
}

static void add_largest(struct pass *pass, struct jg_cursor payload)
{
    pass->line.timestamp = pass->started_at + jg_seconds(jg_get_signed(&payload));
    for (struct jg_process_row row; next_process(pass, &payload, &row);)
        add(pass, "process_memory", "point", jg_real(row.peak_kib) * JG_KIB, "bytes");
}

static void add_spans(struct pass *pass, struct jg_cursor payload)
{
    struct jg_span_row row;
    pass->line.device = "phase";
    pass->line.is_exact = true;
    pass->line.metadata = row.metadata;
    while (jg_cursor_has_more(&payload) && jg_span_row_get(&payload, &row)) {
        pass->line.timestamp = pass->started_at + jg_real(row.start_ns) / 1e9;
        add(pass, row.name, "span", (jg_real(row.end_ns) - jg_real(row.start_ns)) / 1e9, "seconds");
    }
    pass->line.is_exact = false;
    pass->line.metadata = NULL;
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    (void)reader;
    struct pass *pass = context;
    if (record->type == JG_RECORD_START) {
        struct jg_start start = {0};
        jg_fields_get(record->payload, jg_start_fields, &start);
        pass->started_at = jg_seconds(jg_or(start.unix_us, 0));
        jg_buffer_free(&start.command);
    } else if (record->type == JG_RECORD_DETAIL) {
        add_detail(pass, record->payload);
    } else if (record->type == JG_RECORD_SPANS) {
        add_spans(pass, record->payload);
    } else if (record->type == JG_RECORD_LARGEST) {
        add_largest(pass, record->payload);
    } else if (record->type == JG_RECORD_PROCESSES) {
        jg_buffer_clear(&pass->processes);
        jg_buffer_add(&pass->processes, record->payload.at,
                      (size_t)(record->payload.end - record->payload.at));
    }
}

static void add_processes(struct pass *pass)
{
    struct jg_cursor payload = jg_cursor_over(&pass->processes);
    pass->line.timestamp = pass->started_at + jg_seconds(pass->reader.sample.time_us);
    for (struct jg_process_row row; next_process(pass, &payload, &row);) {
        add(pass, "process_lifetime", "total", jg_seconds(row.end_us) - jg_seconds(row.start_us),
            "seconds");
        add(pass, "process_cpu_time", "total", jg_seconds(row.cpu_us), "seconds");
        add(pass, "process_memory", "max", jg_real(row.peak_kib) * JG_KIB, "bytes");
    }
}

int jg_export_file(struct jg_export *export, const char *path, struct jg_damage *damage,
                   struct jg_error *error)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (!pass)
        return jg_fail(error, ENOMEM, "cannot read %s", path);
    pass->export = export;
    pass->line.recording = export->names_recordings ? path : NULL;
    pass->reader.visitor = (struct jg_visitor){pass, take_sample, take_record};
    int status = jg_reader_read_file(&pass->reader, path, error);
    if (status == 0) {
        add_processes(pass);
        flush(pass);
    }
    *damage = pass->reader.damage;
    jg_reader_free(&pass->reader);
    jg_buffer_free(&pass->out);
    jg_buffer_free(&pass->processes);
    free(pass);
    return export->write_errno ? jg_fail(error, export->write_errno, "cannot write the export")
                               : status;
}
