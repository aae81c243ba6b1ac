/* `jobgauge list`: many runs as one table, or their groups with a request for each. */
#include <errno.h>
#include <strings.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/list_output.h"
#include "cli/page_file.h"
#include "cli/reading.h"
#include "cli/run_filter.h"
#include "options/console.h"
#include "views/listing/run_columns.h"

static const struct jg_option group_by = {"group-by", 'g', "name|array|user|account",
                                          "Sum up each group, with one request that fits all\n"
                                          "its runs. The key of a label makes groups too"};
static const struct jg_option sort = {"sort", 's', "COLUMN",
                                      "Sort by this, the largest first: memory, time, cpu,\n"
                                      "MemEff, waste, a label or a gauge"};
static const struct jg_option reverse = {"reverse", 'r', NULL, "Turn the order round"};
static const struct jg_option limit = {"limit", 'n', "N",
                                       "Show the first N rows, or if unsorted the latest N"};
static const struct jg_option columns = {"columns", 'c', "LIST",
                                         "Show these columns: name,lr,loss,memory"};
static const struct jg_option format = {"format", 'f', "table|csv|json|snakemake",
                                        "The default is table. snakemake is a profile with\n"
                                        "the request of each rule"};
static const struct jg_option html = {"html", 0, "FILE",
                                      "Write a page with histograms and the jobs' own\n"
                                      "pages. A FILE of - is standard output"};
static const struct jg_option json = {"json", 0, NULL,
                                      "Print each run's whole report, which takes longer\n"
                                      "than --format json; or else the groups"};
static const struct jg_option *const options[] = {
    &group_by, &sort, &reverse, &limit, &columns, JG_FILTER_OPTIONS, &format, &html, &json, NULL};

struct choices {
    enum jg_list_form form;
    const char *group_by;
    int64_t limit;
    struct jg_run_filter filter;
};

static int parse_format(const char *text, int64_t *form, struct jg_error *error)
{
    static const char *const names[] = {[JG_AS_TABLE] = "table",
                                        [JG_AS_CSV] = "csv",
                                        [JG_AS_JSON] = "json",
                                        [JG_AS_PROFILE] = "snakemake"};
    struct jg_trimmed word = jg_text_trim(text, strlen(text));
    for (*form = 0; *form < (int64_t)JG_COUNT(names); ++*form) {
        if (strlen(names[*form]) == word.size && strncasecmp(word.at, names[*form], word.size) == 0)
            return 0;
    }
    return jg_refuse(error, "'%.60s' is not table, csv, json or snakemake%s", text,
                     strcasecmp(text, "html") == 0 ? ": for a page, use --html FILE"
                     : strchr(text, ',')           ? ": --columns chooses the columns"
                                                   : "");
}

static int parse_limit(const char *text, int64_t *count, struct jg_error *error)
{
    *count = jg_parse_count(text);
    return jg_known(*count) ? 0
                            : jg_refuse(error, "'%.60s' is not a whole number such as 20", text);
}

static int read_choices(struct choices *choices, const struct jg_arguments *arguments,
                        struct jg_error *error)
{
    int64_t form = JG_AS_TABLE;
    *choices =
        (struct choices){.group_by = jg_arguments_get(arguments, &group_by), .limit = INT64_MAX};
    if (jg_arguments_read(arguments, &format, parse_format, &form, error) < 0 ||
        jg_arguments_read(arguments, &limit, parse_limit, &choices->limit, error) < 0 ||
        jg_run_filter_read(&choices->filter, arguments, error) < 0)
        return -error->code;
    const char *page = jg_arguments_get(arguments, &html);
    bool has_format = jg_arguments_get(arguments, &format);
    bool has_json = jg_arguments_get(arguments, &json);
    if (has_format + (has_json && form != JG_AS_JSON) + (page != NULL) > 1)
        return jg_refuse(error, "give only one of --format, --json and --html");
    if (jg_arguments_get(arguments, &columns) && (has_json || form >= JG_AS_JSON))
        return jg_refuse(error, "--columns is for the table, CSV and the page");
    if (form == JG_AS_PROFILE && !choices->group_by)
        choices->group_by = "name";
    choices->form = page                ? JG_AS_PAGE
                    : !has_json         ? (enum jg_list_form)form
                    : choices->group_by ? JG_AS_JSON
                                        : JG_AS_REPORTS;
    return page ? jg_check_html_option(page, error) : 0;
}

static void turn_round(struct jg_listing *listing)
{
    const void **rows = JG_ITEMS(&listing->rows, const void *);
    for (size_t low = 0, high = jg_listing_count(listing); low + 1 < high; low++, high--) {
        const void *first = rows[low];
        rows[low] = rows[high - 1];
        rows[high - 1] = first;
    }
}

static int arrange(struct jg_listing *listing, const struct choices *choices,
                   const struct jg_arguments *arguments, struct jg_error *error)
{
    const char *order = jg_arguments_get(arguments, &sort);
    const char *chosen = jg_arguments_get(arguments, &columns);
    bool is_reversed = jg_arguments_get(arguments, &reverse);
    const struct jg_list_column *column = order ? jg_listing_find(listing, order, error) : NULL;
    if (order && !column)
        return -error->code;
    if (column)
        jg_listing_sort(listing, column, is_reversed);
    size_t kept =
        (size_t)jg_min(choices->limit, (int64_t)jg_listing_count(listing)) * sizeof(void *);
    if (!column && !choices->group_by)
        jg_buffer_drop_front(&listing->rows, listing->rows.size - kept);
    listing->rows.size = kept;
    if (!column && is_reversed)
        turn_round(listing);
    return chosen ? jg_listing_choose(listing, chosen, error) : 0;
}

static int list(const struct jg_arguments *arguments)
{
    struct choices choices;
    struct jg_error error;
    if (read_choices(&choices, arguments, &error) < 0)
        return error.code == EINVAL ? jg_complain_of_usage(arguments->command, error.text)
                                    : jg_complain("%s", error.text);
    JG_AUTO_RUNS runs = {0};
    bool needs_figures = choices.form != JG_AS_REPORTS || choices.filter.is_set ||
                         jg_arguments_get(arguments, &sort) || jg_arguments_get(arguments, &limit);
    int exit_code = jg_read_runs(&runs, arguments, needs_figures);

    JG_AUTO_LISTING listing = {.runs = &runs};
    JG_AUTO_GROUPING grouping = {0};
    jg_list_runs(&listing);
    if (jg_run_filter_apply(&choices.filter, &runs, &listing.rows, &error) < 0 ||
        (choices.group_by && jg_grouping_make(&grouping, &listing, choices.group_by, &error) < 0) ||
        arrange(choices.group_by ? &grouping.listing : &listing, &choices, arguments, &error) < 0) {
        jg_complain("%s", error.text);
        return JG_EXIT_USAGE;
    }
    if (listing.rows.size == 0 && runs.list.size > 0 && choices.limit > 0)
        jg_complain("none of the %zu runs matches",
                    JG_ITEM_COUNT(&runs.list, struct jg_listed_run));
    return exit_code | jg_list_output(choices.form, &listing, choices.group_by ? &grouping : NULL,
                                      jg_arguments_get(arguments, &html));
}

const struct jg_command jg_list_command = {
    .name = "list",
    .operands = "[PATH...]",
    .summary = "List past and running jobs, or sum them up by group",
    .details = "Shows what each used against what it requested, oldest first. A folder stands\n"
               "for the recordings in it, at any depth. The default is $JOBGAUGE_DIR, or\n"
               "./jobgauge-runs.\n",
    .options = options,
    .examples = "  jobgauge list --sort memory --limit 10\n"
                "  jobgauge list --since 7d --outcome failed\n"
                "  jobgauge list --group-by name\n"
                "  jobgauge list --group-by user --html usage.html /shared/jobgauge\n"
                "  jobgauge list --format csv results/ > runs.csv\n",
    .run = list,
};
