#include "cli/reading.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/runs/allocations.h"
#include "base/clock.h"
#include "base/units.h"
#include "options/console.h"
#include "recording/place.h"

#define REDRAW_EVERY_US (200 * JG_MILLISECOND)

const struct jg_option jg_json_option = {"json", 0, NULL, "Print JSON, for programs"};

static struct {
    int64_t due_us;
    double read_bytes, expected_bytes;
} progress;

static void advance(size_t bytes)
{
    progress.read_bytes += (double)bytes;
    int64_t now_us = jg_now_us();
    if (now_us < progress.due_us)
        return;
    progress.due_us = now_us + REDRAW_EVERY_US;
    char text[80];
    /* A live recording grows, and that of the rank which failed first is read twice. */
    if (progress.expected_bytes > 0)
        snprintf(text, sizeof text, "Reading: %.0f%%",
                 jg_smaller(100 * progress.read_bytes / progress.expected_bytes, 99));
    else
        snprintf(text, sizeof text, "Reading: %s", jg_format_size(progress.read_bytes).text);
    jg_show_status(text);
}

/* Call before looking for recordings. */
static void begin_progress(void)
{
    const char *terminal = getenv("TERM");
    if (!progress.due_us && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0)) {
        progress.due_us = jg_now_us() + JG_SECOND;
        jg_reader_progress = advance;
        atexit(jg_progress_end);
    }
}

void jg_progress_expect(const struct jg_catalog *catalog)
{
    if (progress.expected_bytes == 0 || progress.read_bytes >= progress.expected_bytes)
        progress.read_bytes = progress.expected_bytes = 0;
    struct stat file;
    for (size_t i = 0; jg_reader_progress && i < jg_catalog_count(catalog); i++) {
        if (stat(jg_catalog_path(catalog, i), &file) == 0)
            progress.expected_bytes += (double)file.st_size;
    }
}

void jg_progress_end(void)
{
    jg_reader_progress = NULL;
    jg_show_status("");
}

int jg_reading_find(struct jg_catalog *catalog, const struct jg_arguments *arguments,
                    enum jg_folder_choice choice, struct jg_error *error)
{
    begin_progress();
    int status = jg_catalog_add(catalog, arguments->operands[0], choice, error);
    for (size_t i = 1; i < arguments->operand_count && status == 0; i++)
        status = jg_catalog_add(catalog, arguments->operands[i], choice, error);
    jg_catalog_group(catalog);
    jg_progress_expect(catalog);
    return status;
}

int jg_reading_one(const struct jg_catalog_entry *entries, size_t count, bool complains,
                   void (*show)(void *context, struct jg_job *job), void *context)
{
    JG_AUTO_JOB job;
    struct jg_error error;
    if (jg_job_read(&job, entries, count, &error) < 0)
        return jg_complain("%s", error.text);
    JG_EACH_STRING (complaint, &job.complaints) {
        if (complains)
            jg_complain("%s", complaint);
    }
    show(context, &job);
    return job.complaints.size > 0 ? JG_EXIT_FAILURE : 0;
}

int jg_reading_each(const struct jg_catalog *catalog,
                    void (*show)(void *context, struct jg_job *job), void *context)
{
    int exit_code = 0;
    for (size_t first = 0, count; first < jg_catalog_count(catalog); first += count) {
        const struct jg_catalog_entry *entries = jg_catalog_job(catalog, first, &count);
        exit_code |= jg_reading_one(entries, count, true, show, context);
    }
    return exit_code;
}

static void warn_of_damage(const struct jg_runs *runs)
{
    JG_EACH_ITEM (run, &runs->list, const struct jg_listed_run) {
        if (run->overview.is_damaged)
            jg_complain("warning: %s%s is damaged, and was read as far as it is intact",
                        run->overview.ranks > 1 ? "a recording of the job of " : "",
                        jg_run_text(runs, run, JG_RUN_PATH));
    }
}

int jg_read_runs(struct jg_runs *runs, const struct jg_arguments *arguments, bool needs_figures)
{
    const char *folder = jg_default_folder();
    size_t count = arguments->operand_count;
    const char *const *paths = count ? (const char *const *)arguments->operands : &folder;
    /* That there are no runs yet is an answer. */
    bool is_absent = count == 0 && access(folder, F_OK) < 0 && errno == ENOENT;
    struct jg_error error;
    begin_progress();
    if (jg_runs_find(runs, paths, count ? count : !is_absent, &error) < 0 ||
        (needs_figures && jg_runs_complete(runs, &error) < 0)) {
        runs->list.size = 0;
        return jg_complain("%s", error.text);
    }
    if (needs_figures)
        jg_allocations_find(runs);
    JG_EACH_STRING (complaint, &runs->complaints)
        jg_complain("%s", complaint);
    warn_of_damage(runs);
    if (runs->list.size + runs->complaints.size == 0)
        jg_complain("there are no recordings (*" JG_RECORDING_SUFFIX
                    ") in %s%s: make one with `jobgauge run -- COMMAND`",
                    paths[0], count > 1 ? " or the other folders" : "");
    return runs->complaints.size > 0 ? JG_EXIT_FAILURE : 0;
}

int jg_read_job(struct jg_read_job *read, const char *path, struct jg_error *error)
{
    begin_progress();
    int status = jg_catalog_add(&read->catalog, path, JG_LATEST_JOB, error);
    if (status < 0)
        return status;
    jg_catalog_group(&read->catalog);
    jg_progress_expect(&read->catalog);
    size_t count;
    const struct jg_catalog_entry *entries = jg_catalog_latest_job(&read->catalog, &count);
    return jg_job_read(&read->job, entries, count, error);
}

void jg_read_job_free(struct jg_read_job *read)
{
    jg_job_free(&read->job);
    jg_catalog_free(&read->catalog);
}
