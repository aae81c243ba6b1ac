#include "cli/run_filter.h"

#include <fnmatch.h>
#include <strings.h>

#include "analysis/runs/rank_labels.h"
#include "base/clock.h"
#include "base/dates.h"
#include "base/text.h"

const struct jg_option jg_since_option = {"since", 0, "TIME",
                                          "Only runs that went on after this: 2d for two days\n"
                                          "ago, today, 14:00, 2027-01-31"};
const struct jg_option jg_until_option = {"until", 0, "TIME", "Only runs that began before this"};
const struct jg_option jg_outcome_option = {"outcome", 0, "KIND",
                                            "Only these, with commas: success, running, oom_kill,\n"
                                            "time_limit and so on, or failed for any failure"};
const struct jg_option jg_named_option = {"name", 0, "PATTERN",
                                          "Only runs of this name, in which * matches anything"};
const struct jg_option jg_labelled_option = {"label", 0, "KEY=VALUE",
                                             "Only runs with this label. May be repeated"};
const struct jg_option jg_user_option = {"user", 'u', "PATTERN", "Only this user's runs"};

enum {
    LONGEST_WORD = JG_LONGEST_LABEL_VALUE + 1
};

static void copy_trimmed(char word[LONGEST_WORD], const char *text, size_t size)
{
    struct jg_trimmed trimmed = jg_text_trim(text, size < LONGEST_WORD ? size : LONGEST_WORD - 1);
    jg_text_copy(word, trimmed.size + 1, trimmed.at);
}

static int add_outcome(struct jg_run_filter *filter, char *word, struct jg_error *error)
{
    for (char *dash; (dash = strpbrk(word, "- "));)
        *dash = '_';
    struct jg_nearest nearest = {.typed = word};
    jg_nearest_offer(&nearest, "failed");
    unsigned kinds = 0;
    for (enum jg_outcome_kind kind = 0; kind < (int)JG_OUTCOME_KINDS; kind++) {
        jg_nearest_offer(&nearest, jg_outcome_names[kind]);
        if (strcasecmp(word, "failed") == 0 ? jg_outcome_is_failure(kind)
                                            : strcasecmp(word, jg_outcome_names[kind]) == 0)
            kinds |= 1U << kind;
    }
    filter->outcomes |= kinds;
    if (kinds == 0 && jg_nearest_is_close(&nearest))
        return jg_refuse(error, "--outcome: there is no '%.60s': did you mean '%s'?", word,
                         nearest.best);
    return kinds ? 0
                 : jg_refuse(error,
                             "--outcome: '%.60s' is not success, running, interrupted, unknown or "
                             "failed, which is any of failure, signal, oom_kill, gpu_oom, "
                             "memory_error and time_limit",
                             word);
}

int jg_run_filter_read(struct jg_run_filter *filter, const struct jg_arguments *arguments,
                       struct jg_error *error)
{
    static const struct jg_option *const options[] = {JG_FILTER_OPTIONS};
    *filter = (struct jg_run_filter){arguments, .since_us = JG_UNKNOWN, .until_us = JG_UNKNOWN};
    for (size_t i = 0; i < JG_COUNT(options); i++)
        filter->is_set |= jg_arguments_get(arguments, options[i]) != NULL;
    JG_EACH_GIVEN (given, arguments) {
        for (const char *at = given->value; given->option == &jg_outcome_option && at;) {
            char word[LONGEST_WORD];
            copy_trimmed(word, at, strcspn(at, ","));
            if (add_outcome(filter, word, error) < 0)
                return -error->code;
            at = strchr(at, ',');
            at = at && at[1] ? at + 1 : NULL;
        }
    }
    int status =
        jg_arguments_read(arguments, &jg_since_option, jg_parse_date, &filter->since_us, error);
    return status < 0 ? status
                      : jg_arguments_read(arguments, &jg_until_option, jg_parse_date,
                                          &filter->until_us, error);
}

/* Those on one subject are alternatives, and a run must meet one on every subject. */
struct condition {
    const struct jg_option *option;
    size_t key; /* of a label */
    char pattern[LONGEST_WORD];
    double number;
};

static int find_label(struct condition *condition, const struct jg_runs *runs, const char *pair,
                      struct jg_error *error)
{
    char name[LONGEST_WORD];
    size_t length = strcspn(pair, "=");
    copy_trimmed(name, pair, length);
    const char *value = pair[length] ? pair + length + 1 : "*";
    copy_trimmed(condition->pattern, value, strlen(value));
    condition->number = jg_label_number(condition->pattern);
    struct jg_nearest nearest = {.typed = name};
    JG_EACH_ITEM (key, &runs->keys.items, const struct jg_run_key) {
        if (!key->is_gauge && strcmp(key->name, name) == 0)
            return 0;
        if (!key->is_gauge)
            jg_nearest_offer(&nearest, key->name);
        condition->key++;
    }
    return nearest.best
               ? jg_refuse(error, "--label: no run has a label '%.60s': did you mean '%s'?", name,
                           nearest.best)
               : jg_refuse(error, "--label: no run has a label '%.60s', or any other", name);
}

static bool matches(const char *pattern, const char *text, bool has_alternatives)
{
    for (const char *at = text; has_alternatives && *at; at += strspn(at, JG_ALTERNATIVE)) {
        char part[LONGEST_WORD];
        copy_trimmed(part, at, strcspn(at, JG_ALTERNATIVE));
        if (strcmp(pattern, part) == 0 || fnmatch(pattern, part, 0) == 0)
            return true;
        at += strcspn(at, JG_ALTERNATIVE);
    }
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

static bool meets(const struct condition *condition, const struct jg_runs *runs,
                  const struct jg_listed_run *run)
{
    const char *pattern = condition->pattern;
    if (condition->option == &jg_user_option)
        return matches(pattern, jg_run_text(runs, run, JG_RUN_USER), false);
    if (condition->option == &jg_named_option)
        return matches(pattern, jg_run_name_or_program(runs, run), run->has_mixed_labels);
    const struct jg_run_value *value = jg_run_value_of(runs, run, condition->key);
    const char *text = value ? runs->text.data + value->text : "";
    /* 0.001 is 1e-3, but version 1.10 is not 1.1. */
    bool by_value = strpbrk(pattern, "eE") || strpbrk(text, "eE");
    return value && ((by_value && value->number == condition->number) ||
                     matches(pattern, text, run->has_mixed_labels));
}

static bool meets_all(const struct jg_buffer *conditions, const struct jg_runs *runs,
                      const struct jg_listed_run *run)
{
    JG_EACH_ITEM (subject, conditions, const struct condition) {
        bool is_met = false;
        JG_EACH_ITEM (condition, conditions, const struct condition)
            is_met = is_met || (condition->option == subject->option &&
                                condition->key == subject->key && meets(condition, runs, run));
        if (!is_met)
            return false;
    }
    return true;
}

static bool is_in_time(const struct jg_run_filter *filter, const struct jg_overview *run)
{
    double ended_at =
        run->outcome == JG_OUTCOME_RUNNING ? INFINITY : jg_sum(run->started_at, run->wall_seconds);
    return (!jg_known(filter->since_us) || ended_at >= jg_seconds(filter->since_us)) &&
           (!jg_known(filter->until_us) || run->started_at < jg_seconds(filter->until_us));
}

int jg_run_filter_apply(const struct jg_run_filter *filter, const struct jg_runs *runs,
                        struct jg_buffer *rows, struct jg_error *error)
{
    if (!filter->is_set || rows->size == 0)
        return 0;
    JG_AUTO_BUFFER conditions = {0};
    JG_EACH_GIVEN (given, filter->arguments) {
        struct condition condition = {.option = given->option};
        copy_trimmed(condition.pattern, given->value, strlen(given->value));
        if (given->option == &jg_labelled_option &&
            find_label(&condition, runs, given->value, error) < 0)
            return -error->code;
        if (given->option == &jg_labelled_option || given->option == &jg_named_option ||
            given->option == &jg_user_option)
            jg_buffer_add(&conditions, &condition, sizeof condition);
    }
    rows->failed |= conditions.failed;
    size_t kept = 0;
    JG_EACH_ITEM (row, rows, const void *) {
        const struct jg_listed_run *run = *row;
        if (is_in_time(filter, &run->overview) && meets_all(&conditions, runs, run) &&
            (filter->outcomes == 0 || filter->outcomes & 1U << run->overview.outcome))
            JG_ITEMS(rows, const void *)[kept++] = run;
    }
    rows->size = kept * sizeof(const void *);
    return 0;
}
