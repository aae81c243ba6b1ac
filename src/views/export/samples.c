#include "views/export/samples.h"

#include <errno.h>
#include <stdio.h>

#include "analysis/digest/digest.h"
#include "base/clock.h"
#include "base/files.h"

struct pass {
    struct jg_export *export;
    struct jg_line line;
    const struct jg_digest *digest;
    struct jg_buffer out;
    char device[JG_NAME_BYTES + 32];
    struct jg_sample detail;
};

void jg_export_flush(struct jg_export *export, struct jg_buffer *out)
{
    if (!export->write_errno)
        export->write_errno =
            out->failed ? ENOMEM : -jg_write_all(export->fd, out->data, out->size);
    export->is_begun = true;
    jg_buffer_clear(out);
}

static void add(struct pass *pass, const char *name, const char *statistic, double value,
                const char *unit)
{
    pass->line.name = name;
    pass->line.statistic = statistic;
    pass->line.value = value;
    pass->line.unit = unit;
    jg_lines_add(&pass->out, pass->export->format, &pass->line);
    if (pass->out.size > JG_EXPORT_FLUSH_BYTES)
        jg_export_flush(pass->export, &pass->out);
}

/* If the first record is lost, times are seconds since the start. */
static void set_time(struct pass *pass, double seconds)
{
    pass->line.timestamp = jg_seconds(jg_or(pass->digest->start.unix_us, 0)) + seconds;
}

static void add_sample(struct pass *pass, const struct jg_sample *sample)
{
    const struct jg_reader *reader = &pass->digest->reader;
    set_time(pass, jg_seconds(sample->time_us));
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

/* False for a row that sums up the processes of one name. */
static bool set_process(struct pass *pass, const struct jg_process_row *row)
{
    snprintf(pass->device, sizeof pass->device, "pid %lld %s", (long long)row->pid, row->name);
    pass->line.device = pass->device;
    return row->pid != 0;
}

static void add_largest(struct pass *pass, struct jg_cursor payload)
{
    set_time(pass, jg_seconds(jg_get_signed(&payload)));
    struct jg_process_row row;
    while (jg_cursor_has_more(&payload) && jg_process_row_get(&payload, &row)) {
        if (set_process(pass, &row))
            add(pass, "process_memory", "point", jg_real(row.peak_kib) * JG_KIB, "bytes");
    }
}

static void add_spans(struct pass *pass, struct jg_cursor payload)
{
    struct jg_span_row row;
    pass->line.device = "phase";
    pass->line.is_exact = true;
    pass->line.metadata = row.metadata;
    while (jg_cursor_has_more(&payload) && jg_span_row_get(&payload, &row)) {
        set_time(pass, jg_real(row.start_ns) / 1e9);
        add(pass, row.name, "span", (jg_real(row.end_ns) - jg_real(row.start_ns)) / 1e9, "seconds");
    }
    pass->line.is_exact = false;
    pass->line.metadata = NULL;
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    (void)reader;
    if (record->type == JG_RECORD_DETAIL)
        add_detail(context, record->payload);
    else if (record->type == JG_RECORD_SPANS)
        add_spans(context, record->payload);
    else if (record->type == JG_RECORD_LARGEST)
        add_largest(context, record->payload);
}

static void add_processes(struct pass *pass)
{
    set_time(pass, jg_seconds(pass->digest->reader.sample.time_us));
    JG_EACH_ITEM (row, &pass->digest->processes, const struct jg_process_row) {
        if (!set_process(pass, row))
            continue;
        add(pass, "process_lifetime", "total", jg_seconds(row->end_us) - jg_seconds(row->start_us),
            "seconds");
        add(pass, "process_cpu_time", "total", jg_seconds(row->cpu_us), "seconds");
        add(pass, "process_memory", "max", jg_real(row->peak_kib) * JG_KIB, "bytes");
    }
}

int jg_export_file(struct jg_export *export, const char *path, struct jg_damage *damage,
                   struct jg_error *error)
{
    JG_AUTO_DIGEST digest = jg_digest_new();
    if (!digest)
        return jg_fail(error, ENOMEM, "cannot read %s", path);
    struct pass pass = {.export = export,
                        .line.recording = export->names_recordings ? path : NULL,
                        .digest = digest};
    if (!export->is_begun)
        jg_lines_begin(&pass.out, export->format, export->names_recordings);
    digest->listener = (struct jg_visitor){&pass, take_sample, take_record};
    digest->skips_samples = true;
    int status = jg_reader_read_file(&digest->reader, path, error);
    if (status == 0) {
        add_processes(&pass);
        jg_export_flush(export, &pass.out);
    }
    *damage = digest->reader.damage;
    jg_buffer_free(&pass.out);
    return export->write_errno ? jg_fail(error, export->write_errno, "cannot write the export")
                               : status;
}
