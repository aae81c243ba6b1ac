/* `jobgauge check`: holds one job or many to budgets. */
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/job/headlines.h"
#include "cli/budgets.h"
#include "cli/commands.h"
#include "cli/format.h"
#include "cli/reading.h"
#include "cli/run_filter.h"
#include "options/console.h"
#include "recording/place.h"
#include "views/model/sentences.h"

enum {
    COMMAND_CHARACTERS = 60,
    NAMED_SKIPS = 10,
};

static const struct jg_option all = {"all", 0, NULL,
                                     "Check every run of a folder, at any depth, not just\n"
                                     "its latest. The next six options imply it"};
static const struct jg_option *const options[] = {JG_BUDGET_OPTIONS, &all, JG_FILTER_OPTIONS,
                                                  &jg_format_option, NULL};

struct check {
    struct jg_budgets budgets;
    bool has_several;
    size_t counts[JG_BUDGET_VERDICTS];
    bool has_trouble; /* something could not be read */
    struct jg_document document;
};

static void add_heading(struct jg_document *document, const struct jg_job *job)
{
    JG_AUTO_BUFFER recordings = {0};
    JG_AUTO_BUFFER command = {0};
    jg_describe_recordings(&recordings, job);
    jg_describe_command(&command, job->details.start, COMMAND_CHARACTERS);
    jg_document_begin_line(document, JG_LINE_HEADING);
    jg_document_add_users_text(document, jg_buffer_text(&recordings));
    jg_document_add_words(document, ": ");
    jg_document_add_users_text(document, jg_buffer_text(&command));
    jg_document_end_line(document);
}

static void judge(void *context, struct jg_job *job)
{
    struct check *check = context;
    /* A job's summary can hold many checks, without the commands that made them. */
    if (check->has_several || check->document.is_markdown)
        add_heading(&check->document, job);
    check->counts[jg_budgets_judge(&check->document, &check->budgets, job)]++;
    if (check->has_several)
        jg_document_add_gap(&check->document);
}

static void check_all(struct check *check, const struct jg_run_filter *filter)
{
    JG_AUTO_RUNS runs = {0};
    JG_AUTO_BUFFER chosen = {0};
    struct jg_error error;
    check->has_several = true;
    check->has_trouble = jg_read_runs(&runs, filter->arguments, filter->is_set) != 0;
    JG_EACH_ITEM (run, &runs.list, const struct jg_listed_run)
        jg_buffer_add(&chosen, &run, sizeof(const void *));
    if (jg_run_filter_apply(filter, &runs, &chosen, &error) < 0) {
        jg_complain("%s", error.text);
        chosen.size = 0;
    }
    check->has_trouble |= chosen.size == 0 || chosen.failed;
    JG_EACH_ITEM (row, &chosen, const void *) {
        const struct jg_listed_run *run = *row;
        check->has_trouble |= jg_reading_one(jg_run_entries(&runs, run), run->entry_count,
                                             !run->has_overview, judge, check) != 0;
    }
}

static bool was_checked(const struct jg_catalog_entry *entry, const struct jg_catalog *checked)
{
    JG_EACH_ITEM (other, &checked->entries, const struct jg_catalog_entry) {
        if (strcmp(other->path, entry->path) == 0 ||
            (entry->identity.id[0] && strcmp(other->identity.id, entry->identity.id) == 0))
            return true;
    }
    return false;
}

static void tell_of_skipped(struct jg_document *document, const char *folder,
                            const struct jg_catalog *checked)
{
    JG_AUTO_RUNS runs = {0};
    JG_AUTO_BUFFER paths = {0};
    struct stat file;
    struct jg_error ignored;
    if (stat(folder, &file) < 0 || !S_ISDIR(file.st_mode) ||
        jg_runs_find(&runs, &folder, 1, &ignored) < 0)
        return;
    size_t count = 0;
    JG_EACH_ITEM (run, &runs.list, const struct jg_listed_run) {
        const struct jg_catalog_entry *entry = jg_run_entries(&runs, run);
        if ((run->is_nested || !was_checked(entry, checked)) && count++ < NAMED_SKIPS)
            jg_buffer_add(&paths, entry->path, strlen(entry->path) + 1);
    }
    if (count == 0)
        return;
    jg_document_begin_line(document, JG_LINE_PARAGRAPH);
    jg_document_add_words(document, "Skipped %zu run%s in ", count, count == 1 ? "" : "s");
    jg_document_add_users_text(document, folder);
    jg_document_add_words(document, ", since a folder stands for its latest. --all checks each:");
    jg_document_end_line(document);
    JG_EACH_STRING (path, &paths) {
        jg_document_begin_line(document, JG_LINE_ITEM);
        jg_document_add_users_text(document, path);
        jg_document_end_line(document);
    }
    if (count > NAMED_SKIPS) {
        jg_document_begin_line(document, JG_LINE_ITEM);
        jg_document_add_words(document, "and %zu more", count - NAMED_SKIPS);
        jg_document_end_line(document);
    }
}

static void check_named(struct check *check, const struct jg_arguments *arguments)
{
    JG_AUTO_CATALOG catalog = {0};
    struct jg_error error;
    if (jg_reading_find(&catalog, arguments, JG_LATEST_JOB, &error) < 0) {
        check->has_trouble = jg_complain("%s", error.text);
        if (arguments->operand_count == 0)
            return;
        jg_catalog_free(&catalog);
    } else {
        size_t first_job;
        jg_catalog_job(&catalog, 0, &first_job);
        check->has_several = first_job < jg_catalog_count(&catalog);
        check->has_trouble = jg_reading_each(&catalog, judge, check) != 0;
    }
    for (size_t i = 0; i == 0 || i < arguments->operand_count; i++)
        tell_of_skipped(&check->document,
                        arguments->operands[i] ? arguments->operands[i] : jg_default_folder(),
                        &catalog);
}

static void conclude(struct check *check)
{
    struct jg_document *document = &check->document;
    const struct jg_job *baseline = check->budgets.baseline;
    const size_t *counts = check->counts;
    if (baseline && jg_why_partial(baseline))
        jg_document_add_paragraph(document, "The baseline %s, so it gives no budget.",
                                  jg_why_partial(baseline));
    if (check->has_several)
        jg_document_add_paragraph(
            document, "Runs checked: %zu within, %zu over, %zu that cannot be told.",
            counts[JG_WITHIN_BUDGETS], counts[JG_OVER_BUDGET], counts[JG_CANNOT_TELL]);
    /* Without standard error beside it, a summary would look as if all had passed. */
    if (check->has_trouble && document->is_markdown && document->out->size > 0)
        jg_document_add_paragraph(document, "Not everything could be checked: the log says why.");
    jg_document_finish(document);
}

static int check_jobs(const struct jg_arguments *arguments)
{
    JG_AUTO_BUFFER out = {0};
    struct check check = {.document = {.out = &out, .style = jg_style_for(STDOUT_FILENO)}};
    enum jg_output_format format;
    struct jg_run_filter filter;
    struct jg_error error;
    if (jg_output_format_read(&format, arguments, &error) < 0 ||
        jg_budgets_read(&check.budgets, arguments, &error) < 0 ||
        jg_run_filter_read(&filter, arguments, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);
    check.document.is_markdown = format == JG_OUTPUT_MARKDOWN;
    const char *earlier_path = jg_arguments_get(arguments, &jg_baseline_option);
    JG_AUTO_READ_JOB earlier = {0};
    if (earlier_path && jg_read_job(&earlier, earlier_path, &error) < 0) {
        jg_complain("%s", error.text);
        return JG_CANNOT_TELL;
    }
    check.budgets.baseline = earlier_path ? &earlier.job : NULL;
    if (filter.is_set || jg_arguments_get(arguments, &all))
        check_all(&check, &filter);
    else
        check_named(&check, arguments);
    conclude(&check);

    const size_t *counts = check.counts;
    check.has_trouble |= jg_print(&out) != 0;
    return counts[JG_OVER_BUDGET]                        ? JG_OVER_BUDGET
           : counts[JG_CANNOT_TELL] || check.has_trouble ? JG_CANNOT_TELL
                                                         : JG_WITHIN_BUDGETS;
}

const struct jg_command jg_check_command = {
    .name = "check",
    .operands = "[PATH...]",
    .summary = "Hold jobs to budgets, for CI",
    .details = "Exits with 0 within all of them, 1 over any, and 2 if it cannot tell: an unknown\n"
               "figure never passes, nor does a job that failed or still runs.\n",
    .options = options,
    .examples = "  jobgauge check --max-memory 2G --max-time 10m --min-gpu-util 50\n"
                "  jobgauge check --max-memory 2G --name align results/\n"
                "  jobgauge check new.jg --baseline old.jg --only memory --tolerance 5%\n"
                "  jobgauge check --max-time 10m --format markdown >> \"$GITHUB_STEP_SUMMARY\"\n",
    .run = check_jobs,
};
