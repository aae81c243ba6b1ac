#include "views/export/samples.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "analysis/job/caveats.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "options/console.h"
#include "views/export/folded.h"
#include "views/export/snakemake.h"
#include "views/export/trace.h"
#include "views/model/stack_notes.h"

static const struct jg_option format = {"format", 'f', "jsonl|csv|perfetto|folded|snakemake",
                                        "The default is jsonl"};
static const struct jg_option *const options[] = {&format, NULL};

/* Returns an exit code. */
static int tell_of(const char *path, int status, const struct jg_error *error,
                   const struct jg_damage *damage)
{
    int exit_code = status < 0 && error->code != EPIPE ? jg_complain("%s", error->text) : 0;
    JG_AUTO_BUFFER warning = {0};
    jg_describe_damage(&warning, damage);
    if (warning.size > 0)
        jg_complain("warning: %s: %s", path, warning.data);
    return exit_code;
}

static int export_lines(const struct jg_catalog *catalog, enum jg_line_format line_format)
{
    struct jg_export export = {.fd = STDOUT_FILENO,
                               .format = line_format,
                               .names_recordings = jg_catalog_count(catalog) > 1};
    int exit_code = 0;
    for (size_t i = 0; i < jg_catalog_count(catalog) && !export.write_errno; i++) {
        const char *path = jg_catalog_path(catalog, i);
        struct jg_damage damage = {0};
        struct jg_error error;
        exit_code |= tell_of(path, jg_export_file(&export, path, &damage, &error), &error, &damage);
    }
    return exit_code;
}

static int export_trace(const struct jg_catalog *catalog)
{
    struct jg_trace trace = {.output.fd = STDOUT_FILENO, .started_us = JG_UNKNOWN};
    JG_EACH_ITEM (entry, &catalog->entries, const struct jg_catalog_entry) {
        int64_t started_us = jg_or(entry->identity.started_us, trace.started_us);
        trace.started_us = jg_min(started_us, jg_or(trace.started_us, started_us));
    }
    int exit_code = 0;
    struct jg_error error;
    for (size_t i = 0; i < jg_catalog_count(catalog) && !trace.output.write_errno; i++) {
        const char *path = jg_catalog_path(catalog, i);
        struct jg_damage damage = {0};
        exit_code |= tell_of(path, jg_trace_add(&trace, path, &damage, &error), &error, &damage);
    }
    if (!trace.output.write_errno)
        exit_code |= tell_of("", jg_trace_finish(&trace, &error), &error, &(struct jg_damage){0});
    return exit_code;
}

static void fold_job(void *context, struct jg_job *job)
{
    JG_AUTO_BUFFER notes = {0};
    jg_list_stack_notes(&notes, job);
    JG_EACH_STRING (note, &notes)
        jg_complain("warning: %s: %s", job->lead->path, note);
    jg_export_folded(context, job);
}

/* A row has no room to say that its figures are not those of a whole job. */
static void benchmark_job(void *context, struct jg_job *job)
{
    if (job->outcome.kind != JG_OUTCOME_SUCCESS || job->damaged_count > 0 || job->missing_count > 0)
        jg_complain("warning: %s: its row may be too low, since the job has failed, still runs, or "
                    "is not recorded whole",
                    job->lead->path);
    jg_export_snakemake(context, job);
}

static int export_jobs(const struct jg_catalog *catalog,
                       void (*write_job)(void *export, struct jg_job *job))
{
    struct jg_export export = {.fd = STDOUT_FILENO};
    int exit_code = jg_reading_each(catalog, write_job, &export);
    if (export.write_errno && export.write_errno != EPIPE)
        return jg_complain("cannot write the export: %s", strerror(export.write_errno));
    return exit_code;
}

static int export(const struct jg_arguments *arguments)
{
    struct jg_error error;
    const char *name = jg_arguments_get(arguments, &format);
    bool csv = name && strcasecmp(name, "csv") == 0;
    bool trace = name && strcasecmp(name, "perfetto") == 0;
    bool folded = name && strcasecmp(name, "folded") == 0;
    bool snakemake = name && strcasecmp(name, "snakemake") == 0;
    if (name && !csv && !trace && !folded && !snakemake && strcasecmp(name, "jsonl") != 0) {
        jg_refuse(&error,
                  "--format must be jsonl or csv, perfetto for a trace, folded for a flame "
                  "graph or snakemake for a benchmark file, not '%.60s'",
                  name);
        return jg_complain_of_usage(arguments->command, error.text);
    }
    JG_AUTO_CATALOG catalog = {0};
    if (jg_reading_find(&catalog, arguments, JG_LATEST_JOB, &error) < 0)
        return jg_complain("%s", error.text);
    if (isatty(STDOUT_FILENO))
        jg_progress_end();
    if (folded || snakemake)
        return export_jobs(&catalog, folded ? fold_job : benchmark_job);
    return trace ? export_trace(&catalog) : export_lines(&catalog, csv ? JG_CSV : JG_JSON_LINES);
}

const struct jg_command jg_export_command = {
    .name = "export",
    .operands = "[PATH...]",
    .summary = "Print a recording's samples as lines or a trace, or its stacks",
    .details = "The columns are timestamp, device, name, statistic, value and unit; with\n"
               "several recordings, also recording. A folder stands for its latest job.\n"
               "perfetto is a Chrome trace of counters, phases, processes and alerts.\n"
               "folded has the milliseconds at each Python stack, for a flame graph.\n"
               "snakemake is the benchmark file of a rule, with a row for each job.\n",
    .options = options,
    .examples = "  jobgauge export --format csv > job.csv\n"
                "  jobgauge export --format perfetto > trace.json\n"
                "  jobgauge export --format folded | flamegraph.pl > flame.svg\n"
                "  jobgauge export --format snakemake jobgauge-runs/*.jg > benchmark.tsv\n"
                "  jobgauge export job.jg | jq 'select(.name == \"memory\")'\n",
    .run = export,
};
