#include "views/listing/group_columns.h"

#include "analysis/runs/allocations.h"
#include "views/listing/group_request.h"

enum derived {
    KEY,
    LOWER_BOUND,
    OUTLIERS,
    REQUEST,
};

static struct jg_list_value get_derived(struct jg_listing *listing, const void *row, size_t which)
{
    const struct jg_run_group *group = row;
    switch ((enum derived)which) {
    case KEY:
        return (struct jg_list_value){jg_label_number(group->key), group->key};
    case LOWER_BOUND:
        return (struct jg_list_value){group->advice.is_lower_bound, ""};
    case OUTLIERS:
        return (struct jg_list_value){(double)group->outlier_count, ""};
    default:
        jg_buffer_clear(&listing->scratch);
        jg_describe_group_request(&listing->scratch, listing->runs, group, &group->advice);
        return (struct jg_list_value){NAN, jg_buffer_text(&listing->scratch)};
    }
}

static void describe_key(struct jg_buffer *out, struct jg_listing *listing, const void *row)
{
    (void)listing;
    jg_buffer_add_text(out, jg_group_title(row));
}

#define FIGURE(kind, key, alias, title, presence, member, format)                           \
    {                                                                                       \
        key, alias, title, JG_LIST_##kind, presence, offsetof(struct jg_run_group, member), \
            jg_format_##format, NULL, NULL                                                  \
    }
#define NUMBER(...) FIGURE(NUMBER, __VA_ARGS__)
#define WHOLE(...) FIGURE(WHOLE_NUMBER, __VA_ARGS__)

static const struct jg_list_column columns[] = {
    WHOLE("count", "runs", "Runs", JG_IF_KNOWN, count, count),
    WHOLE("failed", NULL, "Failed", JG_IF_KNOWN, failed, count),
    WHOLE("running", NULL, "Running", JG_IF_NOT_ZERO, running, count),
    NUMBER("min_seconds", NULL, "TimeMin", JG_IF_ROOM, seconds.low, duration),
    NUMBER("median_seconds", NULL, "TimeMedian", JG_IF_KNOWN, seconds.median, duration),
    NUMBER("max_seconds", "time", "TimeMax", JG_IF_KNOWN, seconds.high, duration),
    NUMBER("time_percent", NULL, "TimeEff", JG_IF_ROOM, time_percent, percent),
    WHOLE("min_memory_bytes", NULL, "MemMin", JG_IF_ROOM, memory.low, size),
    WHOLE("median_memory_bytes", NULL, "MemMedian", JG_IF_KNOWN, memory.median, size),
    WHOLE("max_memory_bytes", "memory", "MemMax", JG_IF_KNOWN, memory.high, size),
    NUMBER("memory_percent", NULL, "MemEff", JG_IF_KNOWN, memory_percent, percent),
    NUMBER("min_cores", NULL, "CoresMin", JG_ON_REQUEST, cores.low, cores),
    NUMBER("median_cores", "cores", "Cores", JG_IF_KNOWN, cores.median, cores),
    NUMBER("max_cores", NULL, "CoresMax", JG_ON_REQUEST, cores.high, cores),
    NUMBER("cpu_percent", NULL, "CPUEff", JG_IF_KNOWN, cpu_percent, percent),
    NUMBER("gpu_percent", "gpu", "GPUEff", JG_IF_KNOWN, gpu_percent.median, percent),
    NUMBER("wasted_core_hours", "waste", "Wasted core-h", JG_IF_KNOWN, waste.core_hours, hours),
    NUMBER("wasted_gpu_hours", NULL, "Wasted GPU-h", JG_IF_KNOWN, waste.gpu_hours, hours),
    NUMBER("wasted_gib_hours", NULL, "Wasted GiB-h", JG_IF_KNOWN, waste.gib_hours, hours),
    WHOLE("advised_memory_bytes", NULL, "Advised memory", JG_ON_REQUEST, advice.memory_bytes, size),
    WHOLE("advised_cpus", NULL, "Advised CPUs", JG_ON_REQUEST, advice.cpus, count),
    WHOLE("advised_gpus", NULL, "Advised GPUs", JG_ON_REQUEST, advice.gpus, count),
    WHOLE("advised_seconds", NULL, "Advised time", JG_ON_REQUEST, advice.seconds, duration),
    {"lower_bound", NULL, "Lower bound", JG_LIST_FLAG, JG_ON_REQUEST, LOWER_BOUND, NULL,
     get_derived, NULL},
    {"outliers", NULL, "Outliers", JG_LIST_WHOLE_NUMBER, JG_ON_REQUEST, OUTLIERS, jg_format_count,
     get_derived, NULL},
    {"request", NULL, "Request", JG_LIST_TEXT, JG_ON_REQUEST, REQUEST, NULL, get_derived, NULL},
};

/* Whether all the runs of a scheduler's job have one value of it. */
static bool is_of_whole_jobs(const char *key)
{
    static const char *const keys[] = {"job_id", "array_id", "user", "account", "partition"};
    for (size_t i = 0; i < JG_COUNT(keys); i++) {
        if (strcmp(key, keys[i]) == 0)
            return true;
    }
    return false;
}

static const char *key_of(struct jg_listing *runs, const struct jg_list_column *by,
                          const struct jg_listed_run *run)
{
    return strcmp(by->key, "name") == 0 ? jg_run_name_or_program(runs->runs, run)
                                        : jg_listing_value(runs, by, run).text;
}

/* Of all its runs, so that a filter does not change how the rest are advised. */
static bool is_parted(struct jg_listing *runs, const struct jg_list_column *by,
                      const struct jg_shared_allocation *job)
{
    const char *first = key_of(runs, by, jg_allocation_run(runs->runs, job, 0));
    for (size_t i = 1; i < job->count; i++) {
        if (strcmp(key_of(runs, by, jg_allocation_run(runs->runs, job, i)), first) != 0)
            return true;
    }
    return false;
}

static void make_groups(struct jg_run_groups *groups, struct jg_listing *runs,
                        const struct jg_list_column *by)
{
    JG_AUTO_BUFFER parted = {0};
    JG_EACH_ITEM (job, &runs->runs->allocations, const struct jg_shared_allocation)
        jg_buffer_add_byte(&parted, is_parted(runs, by, job));
    groups->members.failed = parted.failed;
    JG_EACH_ROW (row, runs) {
        const struct jg_listed_run *run = *row;
        /* The run around a nested one is in the same group, and has its figures. */
        if (parted.failed || (run->is_nested && is_of_whole_jobs(by->key)))
            continue;
        jg_groups_add(groups, run, key_of(runs, by, run),
                      run->is_nested ||
                          (run->allocation && jg_buffer_text(&parted)[run->allocation - 1]));
    }
    jg_groups_finish(groups, runs->runs);
}

int jg_grouping_make(struct jg_grouping *grouping, struct jg_listing *runs, const char *name,
                     struct jg_error *error)
{
    const struct jg_list_column *by = jg_listing_find(runs, name, error);
    if (!by)
        return strchr(name, ',') ? jg_refuse(error, "--group-by takes one key, not '%.60s'", name)
                                 : -error->code;
    if (by->kind < JG_LIST_TEXT || strcmp(by->key, "command") == 0)
        return jg_refuse(error,
                         "the column '%.60s' makes no groups: take name, array, user, account, or "
                         "label.KEY for a label",
                         name);
    make_groups(&grouping->groups, runs, by);
    grouping->key = by->kind == JG_LIST_LABEL || !by->alias ? by->key : by->alias;
    grouping->title = by->title;
    struct jg_listing *listing = &grouping->listing;
    *listing = (struct jg_listing){.runs = runs->runs, .rows.failed = grouping->groups.list.failed};
    struct jg_list_column first = {"group", grouping->key, by->title,   JG_LIST_TEXT, JG_ALWAYS,
                                   KEY,     NULL,          get_derived, describe_key};
    jg_buffer_add(&listing->columns, &first, sizeof first);
    jg_buffer_add(&listing->columns, columns, sizeof columns);
    JG_EACH_ITEM (group, &grouping->groups.list, const struct jg_run_group)
        jg_buffer_add(&listing->rows, &group, sizeof(const void *));
    return 0;
}

void jg_grouping_free(struct jg_grouping *grouping)
{
    jg_groups_free(&grouping->groups);
    jg_listing_free(&grouping->listing);
}
