#include "views/listing/run_columns.h"

#include <strings.h>

#include "analysis/runs/groups.h"
#include "base/text.h"
#include "views/listing/differences.h"
#include "views/model/sentences.h"

enum {
    LABELS_OF_A_RUN = 4
};

static struct jg_list_value number(double value)
{
    return (struct jg_list_value){value, ""};
}

static struct jg_list_value text(const char *value)
{
    return (struct jg_list_value){NAN, value};
}

static const struct jg_overview *overview_of(const void *row)
{
    return &((const struct jg_listed_run *)row)->overview;
}

static struct jg_list_value get_text(struct jg_listing *listing, const void *row, size_t which)
{
    return text(jg_run_text(listing->runs, row, (enum jg_run_text)which));
}

static struct jg_list_value get_own(struct jg_listing *listing, const void *row, size_t key)
{
    const struct jg_run_value *value = jg_run_value_of(listing->runs, row, key);
    return value ? (struct jg_list_value){value->number, listing->runs->text.data + value->text}
                 : text("");
}

enum derived {
    OUTCOME,
    FINDING,
    MEMORY_PERCENT,
    CPU_PERCENT,
    DAMAGED,
    NESTED,
};

static struct jg_list_value get_derived(struct jg_listing *listing, const void *row, size_t which)
{
    (void)listing;
    const struct jg_overview *overview = overview_of(row);
    switch ((enum derived)which) {
    case OUTCOME:
        return text(jg_outcome_names[overview->outcome]);
    case FINDING:
        return text(overview->finding);
    case MEMORY_PERCENT:
        return number(jg_memory_percent(overview));
    case CPU_PERCENT:
        return number(jg_cpu_percent(overview));
    case DAMAGED:
        return number(overview->is_damaged);
    default:
        return number(((const struct jg_listed_run *)row)->is_nested);
    }
}

static struct jg_list_value get_command(struct jg_listing *listing, const void *row, size_t unused)
{
    (void)unused;
    struct jg_buffer command = jg_run_command_of(listing->runs, row);
    jg_buffer_clear(&listing->scratch);
    JG_EACH_STRING (word, &command) {
        if (word > command.data)
            jg_buffer_add_byte(&listing->scratch, ' ');
        jg_text_add_shell_word(&listing->scratch, word);
    }
    return text(jg_buffer_text(&listing->scratch));
}

static int64_t integer_of(double value)
{
    return value >= 0 && value < 0x1p31 ? (int64_t)value : JG_UNKNOWN;
}

/* The kinds go by their names in JSON, which are single words to grep for. */
static void describe_outcome(struct jg_buffer *out, struct jg_listing *listing, const void *row)
{
    (void)listing;
    const struct jg_overview *run = overview_of(row);
    if ((run->outcome == JG_OUTCOME_SIGNAL && !isnan(run->signal)) ||
        (run->outcome == JG_OUTCOME_FAILURE && !isnan(run->exit_code))) {
        struct jg_outcome outcome = {
            run->outcome, integer_of(run->exit_code), integer_of(run->signal),
            .limit = {.is_reached = run->limit != JG_SYSTEM_LIMITS, .which = run->limit}};
        jg_buffer_add_text(out, jg_format_outcome(&outcome).text);
    } else {
        jg_buffer_add_text(out, jg_outcome_names[run->outcome]);
    }
    if (run->missing_ranks > 0)
        jg_buffer_printf(out, " (%.0f of %.0f ranks)", run->ranks, run->ranks + run->missing_ranks);
    jg_buffer_add_text(out, run->is_damaged ? " (damaged)" : "");
}

static void add_job(struct jg_buffer *out, const struct jg_runs *runs,
                    const struct jg_listed_run *run)
{
    if (run->texts[JG_RUN_ARRAY] && !isnan(run->array_index))
        jg_buffer_printf(out, "%s_%.0f", jg_run_text(runs, run, JG_RUN_ARRAY), run->array_index);
    else
        jg_buffer_add_text(out, jg_run_text(runs, run, JG_RUN_JOB));
}

static void describe_job(struct jg_buffer *out, struct jg_listing *listing, const void *row)
{
    add_job(out, listing->runs, row);
}

static void describe_recordings(struct jg_buffer *out, struct jg_listing *listing, const void *row)
{
    const struct jg_listed_run *run = row;
    size_t count = 0;
    for (size_t i = 0; i < run->entry_count; i++)
        count += !jg_run_entries(listing->runs, run)[i].is_copy;
    jg_buffer_add_text(out, jg_run_text(listing->runs, run, JG_RUN_PATH));
    if (count > 1)
        jg_buffer_printf(out, " and %zu more", count - 1);
}

void jg_describe_run(struct jg_buffer *out, struct jg_listing *listing,
                     const struct jg_listed_run *run)
{
    const struct jg_runs *runs = listing->runs;
    size_t start = out->size;
    if (run->texts[JG_RUN_JOB]) {
        jg_buffer_add_text(out, "job ");
        add_job(out, runs, run);
    }
    for (size_t i = 0; i < run->value_count && i < LABELS_OF_A_RUN; i++) {
        const struct jg_run_value *value =
            JG_ITEMS(&runs->values, struct jg_run_value) + run->first_value + i;
        const struct jg_run_key *key = JG_ITEMS(&runs->keys.items, struct jg_run_key) + value->key;
        if (!key->is_gauge)
            jg_buffer_printf(out, "%s%s=%.60s", out->size > start ? ", " : "", key->name,
                             runs->text.data + value->text);
    }
    if (run->labels_hash == 0 || out->size == start) {
        jg_buffer_add_text(out, out->size > start && run->command_size > 0 ? ": " : "");
        jg_describe_differences(out, listing, run);
    }
}

#define AT(member) offsetof(struct jg_listed_run, member)
#define OF(member) AT(overview.member)
#define TEXT(key, alias, title, presence, which, describe)                         \
    {                                                                              \
        key, alias, title, JG_LIST_TEXT, presence, which, NULL, get_text, describe \
    }
#define NUMBER(key, alias, title, presence, place, format)                                 \
    {                                                                                      \
        key, alias, title, JG_LIST_NUMBER, presence, place, jg_format_##format, NULL, NULL \
    }
#define WHOLE(key, alias, title, presence, place, format)                                        \
    {                                                                                            \
        key, alias, title, JG_LIST_WHOLE_NUMBER, presence, place, jg_format_##format, NULL, NULL \
    }
#define DERIVED(key, title, kind, presence, which, format, describe)                     \
    {                                                                                    \
        key, NULL, title, JG_LIST_##kind, presence, which, format, get_derived, describe \
    }

static const struct jg_list_column figures[] = {
    {"started", "start", "Started", JG_LIST_DATE, JG_IF_KNOWN, OF(started_at), NULL, NULL, NULL},
    DERIVED("outcome", "Outcome", TEXT, JG_IF_KNOWN, OUTCOME, NULL, describe_outcome),
    WHOLE("exit_code", NULL, "Exit code", JG_ON_REQUEST, OF(exit_code), count),
    WHOLE("signal", NULL, "Signal", JG_ON_REQUEST, OF(signal), count),
    TEXT("job_id", "job", "Job", JG_IF_KNOWN, JG_RUN_JOB, describe_job),
    TEXT("array_id", "array", "Array", JG_ON_REQUEST, JG_RUN_ARRAY, NULL),
    WHOLE("array_index", NULL, "Array index", JG_ON_REQUEST, AT(array_index), count),
    TEXT("name", NULL, "Name", JG_IF_KNOWN, JG_RUN_NAME, NULL),
    TEXT("user", NULL, "User", JG_IF_VARIED, JG_RUN_USER, NULL),
    TEXT("account", NULL, "Account", JG_ON_REQUEST, JG_RUN_ACCOUNT, NULL),
    TEXT("partition", NULL, "Partition", JG_ON_REQUEST, JG_RUN_PARTITION, NULL),
    TEXT("host", NULL, "Host", JG_ON_REQUEST, JG_RUN_HOST, NULL),
    WHOLE("ranks", NULL, "Ranks", JG_ON_REQUEST, OF(ranks), count),
    WHOLE("missing_ranks", NULL, "Missing ranks", JG_ON_REQUEST, OF(missing_ranks), count),
    NUMBER("run_seconds", "time", "Time", JG_IF_KNOWN, OF(run_seconds), duration),
    NUMBER("wall_seconds", "elapsed", "Elapsed", JG_ON_REQUEST, OF(wall_seconds), duration),
    NUMBER("requested_seconds", NULL, "ReqTime", JG_ON_REQUEST, OF(given_seconds), duration),
    NUMBER("time_percent", NULL, "TimeEff", JG_IF_KNOWN, OF(time_percent), percent),
    WHOLE("peak_memory_bytes", "memory", "Memory", JG_IF_KNOWN, OF(peak_bytes), size),
    WHOLE("requested_memory_bytes", NULL, "ReqMem", JG_IF_ROOM, OF(given_bytes), size),
    DERIVED("memory_percent", "MemEff", NUMBER, JG_IF_KNOWN, MEMORY_PERCENT, jg_format_percent,
            NULL),
    NUMBER("cpu_seconds", "cpu", "CPU time", JG_ON_REQUEST, OF(cpu_seconds), duration),
    NUMBER("mean_cores", "cores", "Cores", JG_IF_KNOWN, OF(mean_cores), cores),
    NUMBER("requested_cores", NULL, "ReqCPUs", JG_IF_ROOM, OF(given_cores), number),
    DERIVED("cpu_percent", "CPUEff", NUMBER, JG_IF_KNOWN, CPU_PERCENT, jg_format_percent, NULL),
    WHOLE("gpus", NULL, "GPUs", JG_IF_ROOM, OF(gpus), count),
    NUMBER("gpu_percent", "gpu", "GPUEff", JG_IF_KNOWN, OF(gpu_percent), percent),
    WHOLE("peak_gpu_memory_bytes", "gpu_memory", "GPUMem", JG_IF_ROOM, OF(gpu_bytes), size),
    NUMBER("wasted_core_hours", "waste", "Wasted core-h", JG_ON_REQUEST, AT(waste.core_hours),
           hours),
    NUMBER("wasted_gpu_hours", NULL, "Wasted GPU-h", JG_ON_REQUEST, AT(waste.gpu_hours), hours),
    NUMBER("wasted_gib_hours", NULL, "Wasted GiB-h", JG_ON_REQUEST, AT(waste.gib_hours), hours),
    DERIVED("finding", "Finding", TEXT, JG_IF_KNOWN, FINDING, NULL, NULL),
};
/* These follow the labels and gauges. */
static const struct jg_list_column sources[] = {
    {"command", NULL, "Command", JG_LIST_TEXT, JG_IF_KNOWN, 0, NULL, get_command,
     jg_describe_differences},
    DERIVED("nested", "Nested", FLAG, JG_IF_NOT_ZERO, NESTED, NULL, NULL),
    DERIVED("damaged", "Damaged", FLAG, JG_ON_REQUEST, DAMAGED, NULL, NULL),
    TEXT("recording", "path", "Recording", JG_IF_KNOWN, JG_RUN_PATH, describe_recordings),
};

static bool is_among(const char *name, const struct jg_list_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(name, columns[i].key) == 0 ||
            (columns[i].alias && strcasecmp(name, columns[i].alias) == 0))
            return true;
    }
    return false;
}

static bool needs_prefix(const struct jg_runs *runs, const struct jg_run_key *key)
{
    struct jg_run_key label = *key;
    label.is_gauge = false;
    return is_among(key->name, figures, JG_COUNT(figures)) ||
           is_among(key->name, sources, JG_COUNT(sources)) || jg_text_starts(key->name, "label.") ||
           jg_text_starts(key->name, "gauge.") ||
           (key->is_gauge && JG_MAP_FIND(&runs->keys, struct jg_run_key, &label));
}

static void add_own_columns(struct jg_listing *listing, bool are_gauges)
{
    const char *name = listing->keys.data;
    size_t place = 0;
    JG_EACH_ITEM (key, &listing->runs->keys.items, const struct jg_run_key) {
        struct jg_list_column column = {name,
                                        key->name,
                                        name,
                                        are_gauges ? JG_LIST_GAUGE : JG_LIST_LABEL,
                                        JG_IF_KNOWN,
                                        place++,
                                        jg_format_number,
                                        get_own,
                                        NULL};
        name += strlen(name) + 1;
        if (key->is_gauge == are_gauges)
            jg_buffer_add(&listing->columns, &column, sizeof column);
    }
}

void jg_list_runs(struct jg_listing *listing)
{
    const struct jg_runs *runs = listing->runs;
    JG_EACH_ITEM (run, &runs->list, const struct jg_listed_run)
        jg_buffer_add(&listing->rows, &run, sizeof(const void *));
    JG_EACH_ITEM (key, &runs->keys.items, const struct jg_run_key) {
        const char *prefix = key->is_gauge ? "gauge." : "label.";
        jg_buffer_add_string(&listing->keys, "%s%s", needs_prefix(runs, key) ? prefix : "",
                             key->name);
    }
    jg_buffer_add(&listing->columns, figures, sizeof figures);
    if (!listing->keys.failed) {
        add_own_columns(listing, false);
        add_own_columns(listing, true);
    }
    jg_buffer_add(&listing->columns, sources, sizeof sources);
}
