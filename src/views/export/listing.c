#include "views/export/listing.h"

#include <ctype.h>
#include <time.h>

#include "analysis/runs/groups.h"
#include "base/json.h"
#include "views/export/csv.h"

/* A job of Snakemake's Slurm executor also holds Snakemake's own processes, some 200 MiB, and goes
 * on after its rule. */
#define SNAKEMAKE_BYTES (256.0 * JG_MIB)
#define SNAKEMAKE_MINUTES 1

void jg_csv_add_keys(struct jg_buffer *out, const struct jg_listing *listing)
{
    const char *separator = "";
    JG_EACH_COLUMN (column, listing) {
        jg_buffer_add_text(out, separator);
        jg_csv_add_text(out, column->key);
        separator = ",";
    }
    jg_buffer_add_byte(out, '\n');
}

static void add_date(struct jg_buffer *out, double unix_seconds)
{
    time_t seconds = (time_t)jg_at_most(unix_seconds, 0x1p40);
    struct tm utc;
    char text[64] = "";
    if (gmtime_r(&seconds, &utc))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &utc);
    jg_buffer_add_text(out, text);
}

static void add_value(struct jg_buffer *out, enum jg_list_kind kind, struct jg_list_value value)
{
    if (!isfinite(value.number))
        jg_csv_add_text(out, value.text);
    else if (kind >= JG_LIST_TEXT) /* a number as the user wrote it, which keeps its minus */
        jg_buffer_add_text(out, value.text);
    else if (kind == JG_LIST_DATE)
        add_date(out, value.number);
    else if (kind == JG_LIST_FLAG)
        jg_buffer_add_text(out, value.number > 0 ? "true" : "false");
    else if (kind == JG_LIST_GAUGE)
        jg_json_add_exact(out, value.number);
    else if (kind == JG_LIST_WHOLE_NUMBER && fabs(value.number) < 0x1p62)
        jg_buffer_printf(out, "%lld", (long long)(value.number + (value.number < 0 ? -0.5 : 0.5)));
    else
        jg_json_add_decimal(out, value.number);
}

void jg_csv_add_row(struct jg_buffer *out, struct jg_listing *listing, const void *row)
{
    size_t start = out->size;
    const char *separator = "";
    JG_EACH_COLUMN (column, listing) {
        jg_buffer_add_text(out, separator);
        add_value(out, column->kind, jg_listing_value(listing, column, row));
        separator = ",";
    }
    /* Readers pass over an empty line. */
    jg_buffer_add_text(out, out->size == start ? "\"\"\n" : "\n");
}

static bool is_advised_rule(const struct jg_runs *runs, const struct jg_run_group *group)
{
    const struct jg_advice *advice = &group->advice;
    /* Such as a run of Snakemake itself, which has no name. */
    if (group->key == jg_run_text(runs, group->members->run, JG_RUN_PROGRAM))
        return false;
    for (const char *at = group->key; *at; at++) {
        if (isascii(*at) && !isalnum(*at) && *at != '_')
            return false;
    }
    return group->key[0] && advice->memory_bytes + advice->cpus + advice->seconds < 0x1p62;
}

/* Whether each run was a scheduler's job by itself, whose advice covers the rest of that job. */
static bool has_shown_snakemake(const struct jg_run_group *group)
{
    JG_EACH_MEMBER_OF (member, group) {
        if (member->is_alone || !member->run->texts[JG_RUN_JOB])
            return false;
    }
    return true;
}

static void begin_rule(struct jg_buffer *out, const struct jg_run_group *group)
{
    jg_buffer_add_text(out, "  ");
    jg_json_string(&(struct jg_json){.out = out}, NULL, group->key);
    jg_buffer_add_text(out, ": ");
}

/* Snakemake's megabyte is 10^6 bytes. Slurm takes the same number for MiB, which is more. */
void jg_export_snakemake_profile(struct jg_buffer *out, const struct jg_listing *groups)
{
    JG_AUTO_BUFFER threads = {0};
    JG_AUTO_BUFFER resources = {0};
    JG_EACH_ROW (row, groups) {
        const struct jg_run_group *group = *row;
        const struct jg_advice *advice = &group->advice;
        if (!is_advised_rule(groups->runs, group))
            continue;
        double bytes = advice->memory_bytes + (has_shown_snakemake(group) ? 0 : SNAKEMAKE_BYTES);
        begin_rule(&threads, group);
        jg_buffer_printf(&threads, "%.0f\n", advice->cpus);
        begin_rule(&resources, group);
        jg_buffer_printf(&resources, "{mem_mb: %.0f, runtime: %.0f}%s\n",
                         jg_round_up(bytes / 1e6, 1),
                         jg_round_up(advice->seconds / 60, 1) + SNAKEMAKE_MINUTES,
                         advice->is_lower_bound ? "  # a lower bound" : "");
    }
    out->failed |= threads.failed || resources.failed;
    if (threads.size > 0)
        jg_buffer_printf(out, "set-threads:\n%sset-resources:\n%s", threads.data,
                         jg_buffer_text(&resources));
    else
        jg_buffer_add_text(out, "{}\n");
}
