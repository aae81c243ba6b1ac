#include "views/export/snakemake.h"

#include <math.h>

#define MIB (1024.0 * 1024.0)
/* A damaged recording can give any time, and an integer cannot hold every double. */
#define MOST_SECONDS 9e15

/* Snakemake also writes "-", but pandas and R would read a column with that as text. */
static const char unknown[] = "NA";

static void add_number(struct jg_buffer *out, double value)
{
    if (isfinite(value))
        jg_buffer_printf(out, "%.2f", value);
    else
        jg_buffer_add_text(out, unknown);
}

/* As Python prints a timedelta, without the fraction: "2 days, 1:02:03". */
static void add_clock_time(struct jg_buffer *out, double seconds)
{
    if (!(seconds >= 0 && seconds < MOST_SECONDS)) {
        jg_buffer_add_text(out, unknown);
        return;
    }
    long long whole = (long long)seconds, hours = whole / 3600, days = hours / 24;
    if (days > 0)
        jg_buffer_printf(out, "%lld day%s, ", days, days == 1 ? "" : "s");
    jg_buffer_printf(out, "%lld:%02lld:%02lld", hours % 24, whole / 60 % 60, whole % 60);
}

void jg_export_snakemake(struct jg_export *export, const struct jg_job *job)
{
    const struct jg_use *use = &job->totals.tree;
    const struct {
        const char *name;
        double value;
    } columns[] = {
        /* Readers size a request by this one, so it has the peak, not a sum of RSS. */
        {"max_rss", use->peak_bytes / MIB},
        {"max_vms", NAN},
        {"max_uss", NAN},
        {"max_pss", use->peak_bytes / MIB},
        {"io_in", use->disk_read_bytes / MIB},
        {"io_out", use->disk_written_bytes / MIB},
        {"mean_load", 100 * use->mean_cores},
        {"cpu_time", use->cpu_seconds},
    };
    const size_t count = sizeof columns / sizeof *columns;
    JG_AUTO_BUFFER out = {0};
    if (!export->is_begun) {
        jg_buffer_add_text(&out, "s\th:m:s");
        for (size_t i = 0; i < count; i++)
            jg_buffer_printf(&out, "\t%s", columns[i].name);
        jg_buffer_add_byte(&out, '\n');
    }
    add_number(&out, job->totals.wall_seconds);
    jg_buffer_add_byte(&out, '\t');
    add_clock_time(&out, job->totals.wall_seconds);
    for (size_t i = 0; i < count; i++) {
        jg_buffer_add_byte(&out, '\t');
        add_number(&out, columns[i].value);
    }
    jg_buffer_add_byte(&out, '\n');
    jg_export_flush(export, &out);
}
