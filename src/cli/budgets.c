#include "cli/budgets.h"

#include <stdlib.h>

#include "analysis/job/headlines.h"
#include "base/clock.h"

#define USUAL_TOLERANCE_PERCENT 10.0
/* Two runs of the smallest job differ by up to this much, which no percentage of it covers. */
#define NOISE_SECONDS 0.1
#define NOISE_BYTES (1.0 * JG_MIB)

const struct jg_option jg_budget_options[JG_BUDGETS] = {
    {"max-memory", 0, "SIZE", "For the job's peak memory: 2G"},
    {"max-time", 0, "TIME", "For how long it ran: 10m"},
    {"max-cpu-time", 0, "TIME", "For its CPU time"},
    {"max-gpu-memory", 0, "SIZE", "For its peak on the fullest GPU"},
    {"min-gpu-util", 0, "PERCENT", "For how busy it kept its GPUs: 50"},
};
static const struct budget {
    const struct jg_option *option;
    enum jg_headline figure;
    bool is_least;
} budgets[JG_BUDGETS] = {
    {&jg_budget_options[0], JG_HEADLINE_MEMORY, false},
    {&jg_budget_options[1], JG_HEADLINE_TIME, false},
    {&jg_budget_options[2], JG_HEADLINE_CPU_TIME, false},
    {&jg_budget_options[3], JG_HEADLINE_GPU_MEMORY, false},
    {&jg_budget_options[4], JG_HEADLINE_GPU_UTIL, true},
};
const struct jg_option jg_baseline_option = {
    "baseline", 0, "PATH", "An earlier job, whose time, CPU time and peaks\nare budgets too"};
const struct jg_option jg_tolerance_option = {"tolerance", 0, "PERCENT",
                                              "How much more than that is allowed; by default 10"};
const struct jg_option jg_only_option = {
    "only", 0, "FIGURE",
    "Hold just this to the baseline: memory, time,\ncpu-time or gpu-memory. May be repeated"};

static const struct jg_column columns[] = {JG_TEXT("Figure", 0),
                                           JG_NUMBER("Measured", 0, NULL),
                                           JG_TEXT("Budget", 0),
                                           JG_TEXT("Verdict", 0),
                                           {0}};

struct check {
    double values[JG_HEADLINES];
    const char *why_partial;
    bool seen[JG_BUDGET_VERDICTS];
    struct jg_table table;
};

static int parse_percent(const char *text, double most, double *percent, struct jg_error *error)
{
    char *end;
    *percent = strtod(text, &end);
    const char *rest = end + strspn(end, " \t\r\n");
    bool has_sign = *rest == '%';
    if (end == text || rest[has_sign + strspn(rest + has_sign, " \t\r\n")] ||
        !(*percent >= 0 && *percent <= most))
        return jg_refuse(error, "'%.60s' is not a percentage such as 50 or 2.5%%", text);
    if (!has_sign && *percent > 0 && *percent < 1)
        return jg_refuse(error, "'%.60s' could mean %g%% or %g%%: write one of those", text,
                         *percent * 100, *percent);
    return 0;
}

/* Leaves NAN for one that was not given. */
static int read_limit(const struct jg_arguments *arguments, const struct jg_option *option,
                      struct jg_label (*format)(double), double *limit, struct jg_error *error)
{
    const char *text = jg_arguments_get(arguments, option);
    struct jg_error cause;
    int64_t whole = JG_UNKNOWN;
    int status = !text || format == jg_format_fine_percent ? 0
                 : format == jg_format_size                ? jg_parse_size(text, &whole, &cause)
                                            : jg_parse_duration(text, &whole, &cause);
    *limit = format == jg_format_size ? jg_real(whole) : jg_seconds(whole);
    if (text && format == jg_format_fine_percent)
        status = parse_percent(text, option == &jg_tolerance_option ? 1e6 : 100, limit, &cause);
    return status < 0 ? jg_refuse(error, "--%s: %.400s", option->name, cause.text) : 0;
}

/* A job that is over a budget already stays so, however it would have gone on. */
static void judge(struct check *check, const struct budget *budget, double limit,
                  const char *source)
{
    const struct jg_headline_info *figure = &jg_headlines[budget->figure];
    double value = check->values[budget->figure];
    bool is_over = budget->is_least ? value < limit && !check->why_partial : value > limit;
    enum jg_budget_verdict verdict = is_over ? JG_OVER_BUDGET
                                     : isnan(value) || isnan(limit) || check->why_partial
                                         ? JG_CANNOT_TELL
                                         : JG_WITHIN_BUDGETS;
    check->seen[verdict] = true;
    jg_table_add_row(&check->table, 0, verdict == JG_WITHIN_BUDGETS ? JG_PLAIN : JG_BAD, "");
    jg_table_add_text(&check->table, figure->title);
    jg_table_add_text(&check->table, figure->format(value).text);
    jg_table_add_cell(&check->table, NAN, "at %s %s%s", budget->is_least ? "least" : "most",
                      figure->format(limit).text, source);
    if (verdict == JG_OVER_BUDGET)
        jg_table_add_cell(&check->table, NAN, "MISSED by %s",
                          figure->format(fabs(value - limit)).text);
    else
        jg_table_add_text(&check->table, verdict == JG_WITHIN_BUDGETS ? "within" : "CANNOT TELL");
}

static double with_tolerance(double value, struct jg_label (*format)(double), double percent)
{
    double noise = format == jg_format_size ? NOISE_BYTES : NOISE_SECONDS;
    return percent > 0 ? value + jg_larger(value * percent / 100, noise) : value;
}

static bool is_named(const struct budget *budget, const char *name)
{
    return !budget->is_least && strcmp(budget->option->name + strlen("max-"), name) == 0;
}

/* Sets those that --only names. */
static int read_chosen(const struct jg_arguments *arguments, bool *chosen, struct jg_error *error)
{
    if (jg_arguments_get(arguments, &jg_only_option) &&
        !jg_arguments_get(arguments, &jg_baseline_option))
        return jg_refuse(error, "--only needs --baseline");
    JG_EACH_GIVEN (given, arguments) {
        if (given->option != &jg_only_option)
            continue;
        size_t i = 0;
        while (i < JG_COUNT(budgets) && !is_named(&budgets[i], given->value))
            i++;
        if (i == JG_COUNT(budgets))
            return jg_refuse(error, "--only: '%.60s' is not memory, time, cpu-time or gpu-memory%s",
                             given->value,
                             strchr(given->value, ',') ? ": repeat --only for several" : "");
        chosen[i] = true;
    }
    return 0;
}

/* `chosen` is NULL for all. */
static void judge_against(struct check *check, const struct jg_job *earlier, double percent,
                          const bool *chosen)
{
    double values[JG_HEADLINES];
    jg_headlines_find(values, earlier);
    for (size_t i = 0; i < JG_COUNT(budgets); i++) {
        enum jg_headline figure = budgets[i].figure;
        bool is_absent = figure == JG_HEADLINE_GPU_MEMORY && isnan(values[figure]) &&
                         isnan(check->values[figure]);
        double limit = with_tolerance(values[figure], jg_headlines[figure].format, percent);
        if (chosen ? chosen[i] : !budgets[i].is_least && !is_absent)
            judge(check, &budgets[i], jg_why_partial(earlier) ? NAN : limit, " (baseline)");
    }
}

int jg_budgets_read(struct jg_budgets *given, const struct jg_arguments *arguments,
                    struct jg_error *error)
{
    double percent;
    bool has_baseline = jg_arguments_get(arguments, &jg_baseline_option), has_any = has_baseline;
    *given = (struct jg_budgets){.has_choice = jg_arguments_get(arguments, &jg_only_option)};
    int status =
        read_limit(arguments, &jg_tolerance_option, jg_format_fine_percent, &percent, error);
    for (size_t i = 0; i < JG_COUNT(budgets) && status == 0; i++) {
        status = read_limit(arguments, budgets[i].option, jg_headlines[budgets[i].figure].format,
                            &given->limits[i], error);
        has_any |= !isnan(given->limits[i]);
    }
    given->tolerance_percent = isnan(percent) ? USUAL_TOLERANCE_PERCENT : percent;
    if (status == 0 && !isnan(percent) && !has_baseline)
        return jg_refuse(error, "--tolerance needs --baseline");
    status = status < 0 ? status : read_chosen(arguments, given->is_chosen, error);
    return status < 0 || has_any
               ? status
               : jg_refuse(error, "give a budget, such as --max-memory 2G, or a --baseline");
}

enum jg_budget_verdict jg_budgets_judge(struct jg_document *document,
                                        const struct jg_budgets *given, const struct jg_job *job)
{
    struct check check = {.why_partial = jg_why_partial(job), .table = {.columns = columns}};
    jg_headlines_find(check.values, job);
    for (size_t i = 0; i < JG_COUNT(budgets); i++) {
        if (!isnan(given->limits[i]))
            judge(&check, &budgets[i], given->limits[i], "");
    }
    if (given->baseline)
        judge_against(&check, given->baseline, given->tolerance_percent,
                      given->has_choice ? given->is_chosen : NULL);
    jg_document_add_table(document, &check.table);
    jg_table_free(&check.table);
    if (check.why_partial)
        jg_document_add_paragraph(document, "The job %s, so it cannot be found within a budget.",
                                  check.why_partial);
    return check.seen[JG_OVER_BUDGET]   ? JG_OVER_BUDGET
           : check.seen[JG_CANNOT_TELL] ? JG_CANNOT_TELL
                                        : JG_WITHIN_BUDGETS;
}
