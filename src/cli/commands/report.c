#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/page_file.h"
#include "cli/reading.h"
#include "cli/submissions.h"
#include "options/console.h"
#include "views/json/job.h"
#include "views/page/page.h"
#include "views/text/summary.h"

static const struct jg_option processes = {"processes", 'p', NULL,
                                           "Show every rank, process, phase and gauge"};
static const struct jg_option html = {"html", 0, "FILE",
                                      "Write a page with charts, which works offline.\n"
                                      "A FILE of - is standard output"};
static const struct jg_option *const options[] = {&jg_job_option, &jg_json_option, &html,
                                                  &processes, NULL};

struct report {
    const struct jg_arguments *arguments;
    struct jg_buffer *out;
    struct jg_submissions *submissions;
    int exit_code;
};

static void show(const struct report *report, const struct jg_job *job)
{
    struct jg_buffer *out = report->out;
    if (jg_arguments_get(report->arguments, &jg_json_option)) {
        jg_view_json(&(struct jg_json){.out = out, .indented = true}, job, SIZE_MAX);
        return;
    }
    if (out->size > 0)
        jg_buffer_add_byte(out, '\n');
    struct jg_style style = jg_style_for(STDOUT_FILENO);
    jg_view_text(out, &style, job,
                 jg_arguments_get(report->arguments, &processes) ? JG_IN_FULL : JG_AFTERWARDS);
    jg_view_recordings(out, job);
}

static void write_page(struct report *report, const struct jg_job *job)
{
    JG_AUTO_BUFFER page = {0};
    struct jg_error error;
    report->exit_code =
        jg_page_of_job(&page, job, &error) < 0
            ? jg_complain("%s", error.text)
            : jg_deliver_page(report->out, &page, jg_arguments_get(report->arguments, &html));
    if (report->exit_code == 0 && jg_arguments_get(report->arguments, &jg_json_option))
        show(report, job);
}

static void present(void *context, struct jg_job *job)
{
    struct report *report = context;
    if (jg_arguments_get(report->arguments, &html))
        write_page(report, job);
    else
        show(report, job);
}

static void present_with_its_submission(void *context, struct jg_job *job)
{
    struct report *report = context;
    jg_submissions_join(report->submissions, job);
    present(report, job);
}

static int check_page_path(const struct jg_arguments *arguments, const char *path,
                           struct jg_error *error)
{
    if (strcmp(path, "-") == 0 && jg_arguments_get(arguments, &jg_json_option))
        return jg_refuse(error, "--json and --html - cannot both have standard output");
    return jg_check_html_option(path, error);
}

static bool is_one_job(const struct jg_catalog *catalog)
{
    size_t count;
    jg_catalog_job(catalog, 0, &count);
    return count == jg_catalog_count(catalog);
}

static int report(const struct jg_arguments *arguments)
{
    JG_AUTO_CATALOG catalog = {0};
    struct jg_error error;
    const char *page_path = jg_arguments_get(arguments, &html);
    if (page_path && check_page_path(arguments, page_path, &error) < 0)
        return error.code == EINVAL ? jg_complain_of_usage(arguments->command, error.text)
                                    : jg_complain("%s", error.text);
    const char *id = jg_arguments_get(arguments, &jg_job_option);
    if (id && !*id)
        return jg_complain_of_usage(arguments->command, JG_EMPTY_JOB_ID);
    if (jg_reading_find(&catalog, arguments, id ? JG_EVERY_JOB : JG_LATEST_JOB, &error) < 0)
        return jg_complain("%s", error.text);
    if (page_path && !id && !is_one_job(&catalog))
        return jg_complain_of_usage(arguments->command,
                                    "a page shows one job, and these recordings are of several: "
                                    "name those of one, or their folder for the latest");
    /* The charts read every file a second time. */
    if (page_path)
        jg_progress_expect(&catalog);
    JG_AUTO_BUFFER out = {0};
    JG_AUTO_SUBMISSIONS submissions = {.given = &catalog};
    struct report state = {.arguments = arguments, .out = &out, .submissions = &submissions};
    int exit_code = id ? jg_submissions_show_job(&submissions, id, present, &state)
                       : jg_reading_each(&catalog, present_with_its_submission, &state);
    return jg_print(&out) | exit_code | state.exit_code;
}

const struct jg_command jg_report_command = {
    .name = "report",
    .operands = "[PATH...]",
    .summary = "Summarise a job, finished or not, with its ranks merged",
    .details = "A folder stands for its latest job. The default is $JOBGAUGE_DIR, or\n"
               "./jobgauge-runs. The advice covers the other steps and array tasks of the\n"
               "scheduler's job too, as far as they are recorded in the same folder.\n",
    .options = options,
    .examples = "  jobgauge report\n"
                "  jobgauge report --job 4711\n"
                "  jobgauge report --processes build.jg\n"
                "  jobgauge report --html report.html\n"
                "  jobgauge report --json | jq .memory.peak_bytes\n",
    .run = report,
};
