/* `jobgauge check`: holds one job or many to budgets. */
#include <sys/stat.h>

#include "analysis/job/headlines.h"
#include "base/text.h"
#include "cli/budgets.h"
#include "cli/commands.h"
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
static const struct jg_option *const options[] = {JG_BUDGET_OPTIONS, &all, JG_FILTER_OPTIONS, NULL};

struct check {
    struct jg_budgets budgets;
    bool has_several;
    size_t counts[JG_BUDGET_VERDICTS];
    bool has_trouble; /* something could not be read */
    struct jg_buffer out;
};

static void judge(void *context, struct jg_job *job)
{
    struct check *check = context;
    if (check->has_several) {
        JG_AUTO_BUFFER heading = {0};
        jg_describe_recordings(&heading, job);
        jg_buffer_add_text(&heading, ": ");
        jg_describe_command(&heading, job->details.start, COMMAND_CHARACTERS);
        jg_text_add_printable(&check->out, jg_buffer_text(&heading), SIZE_MAX);
        jg_buffer_add_byte(&check->out, '\n');
    }
    check->counts[jg_budgets_judge(&check->out, &check->budgets, job)]++;
    jg_buffer_add_text(&check->out, check->has_several ? "\n" : "");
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

static void tell_of_skipped(struct jg_buffer *out, const char *folder,
                            const struct jg_catalog *checked)
{
    JG_AUTO_RUNS runs = {0};
    JG_AUTO_BUFFER names = {0};
    struct stat file;
    struct jg_error ignored;
    if (stat(folder, &file) < 0 || !S_ISDIR(file.st_mode) ||
        jg_runs_find(&runs, &folder, 1, &ignored) < 0)
        return;
    size_t count = 0;
    JG_EACH_ITEM (run, &runs.list, const struct jg_listed_run) {
        const struct jg_catalog_entry *entry = jg_run_entries(&runs, run);
        if ((!run->is_nested && was_checked(entry, checked)) || count++ >= NAMED_SKIPS)
            continue;
        jg_buffer_add_text(&names, "  ");
        jg_text_add_printable(&names, entry->path, SIZE_MAX);
        jg_buffer_add_byte(&names, '\n');
    }
    if (count > NAMED_SKIPS)
        jg_buffer_printf(&names, "  and %zu more\n", count - NAMED_SKIPS);
    if (count == 0)
        return;
    jg_buffer_printf(out, "Skipped %zu run%s in ", count, count == 1 ? "" : "s");
    jg_text_add_printable(out, folder, SIZE_MAX);
    jg_buffer_printf(out, ", since a folder stands for its latest. --all checks each:\n%s",
                     jg_buffer_text(&names));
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
        tell_of_skipped(&check->out,
                        arguments->operands[i] ? arguments->operands[i] : jg_default_folder(),
                        &catalog);
}

static int check_jobs(const struct jg_arguments *arguments)
{
    struct check check = {0};
    struct jg_run_filter filter;
    struct jg_error error;
    if (jg_budgets_read(&check.budgets, arguments, &error) < 0 ||
        jg_run_filter_read(&filter, arguments, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);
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

    const size_t *counts = check.counts;
    if (earlier_path && jg_why_partial(&earlier.job))
        jg_buffer_printf(&check.out, "The baseline %s, so it gives no budget.\n",
                         jg_why_partial(&earlier.job));
    if (check.has_several)
        jg_buffer_printf(&check.out,
                         "Runs checked: %zu within, %zu over, %zu that cannot be told.\n",
                         counts[JG_WITHIN_BUDGETS], counts[JG_OVER_BUDGET], counts[JG_CANNOT_TELL]);
    check.has_trouble |= jg_print(&check.out) != 0;
    jg_buffer_free(&check.out);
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
                "  jobgauge check new.jg --baseline old.jg --only memory --tolerance 5%\n",
    .run = check_jobs,
};
