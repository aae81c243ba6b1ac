#include "analysis/runs/groups.h"

#include "analysis/job/advise_tasks.h"
#include "analysis/runs/allocations.h"

/* An outlier took this many times as much as any of the rest. */
#define OUTLIER_FACTOR 2.0

enum {
    FEWEST_FOR_OUTLIER = 4,
    RUNS_PER_OUTLIER = 5,
};

double jg_memory_percent(const struct jg_overview *overview)
{
    return overview->given_bytes > 0 ? 100 * overview->peak_bytes / overview->given_bytes : NAN;
}

double jg_cpu_percent(const struct jg_overview *overview)
{
    return overview->given_cores > 0 ? 100 * overview->mean_cores / overview->given_cores : NAN;
}

typedef double figure_getter(const struct jg_overview *overview);

static double memory_of(const struct jg_overview *overview)
{
    return overview->peak_bytes;
}

static double seconds_of(const struct jg_overview *overview)
{
    return overview->run_seconds;
}

static double cores_of(const struct jg_overview *overview)
{
    return overview->mean_cores;
}

static double gpu_percent_of(const struct jg_overview *overview)
{
    return overview->gpu_percent;
}

static double time_percent_of(const struct jg_overview *overview)
{
    return overview->time_percent;
}

/* Leaves the known values in `values`, rising. */
static struct jg_range range_of(const struct jg_run_group *group, figure_getter *figure,
                                struct jg_buffer *values)
{
    jg_buffer_clear(values);
    JG_EACH_MEMBER_OF (member, group) {
        double value = figure(&member->run->overview);
        if (!isnan(value))
            jg_buffer_add(values, &value, sizeof value);
    }
    jg_buffer_sort(values, sizeof(double), jg_compare_doubles);
    const double *sorted = JG_ITEMS(values, double);
    size_t count = JG_ITEM_COUNT(values, double);
    return count == 0
               ? (struct jg_range){NAN, NAN, NAN}
               : (struct jg_range){sorted[0], (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                                   sorted[count - 1]};
}

/* The least that an outlier has, or INFINITY. */
static double least_outlier(const struct jg_buffer *values)
{
    const double *sorted = JG_ITEMS(values, double);
    size_t count = JG_ITEM_COUNT(values, double);
    size_t most =
        count < FEWEST_FOR_OUTLIER ? 0 : (count + RUNS_PER_OUTLIER - 1) / RUNS_PER_OUTLIER;
    for (size_t i = count - most; i < count; i++) {
        if (sorted[i] >= OUTLIER_FACTOR * sorted[i - 1] && sorted[i] > 0)
            return sorted[i];
    }
    return INFINITY;
}

static struct jg_advice advice_of(const struct jg_runs *runs, const struct jg_grouped_run *member)
{
    const struct jg_overview *overview = &member->run->overview;
    struct jg_shared_allocation *shared = jg_allocation_of_run(runs, member->run);
    if (!member->is_alone)
        return shared ? *jg_allocation_advice(runs, shared) : overview->advice;
    struct jg_advice advice = overview->advice;
    advice.memory_bytes = overview->alone_bytes;
    advice.plain_memory_bytes = jg_at_most(advice.plain_memory_bytes, advice.memory_bytes);
    advice.seconds = overview->alone_seconds;
    advice.task_bytes = advice.cpu_bytes = NAN;
    jg_divide_memory(&advice, advice.memory_bytes);
    return advice;
}

static struct jg_advice advise(const struct jg_runs *runs, const struct jg_run_group *group,
                               bool with_outliers)
{
    struct jg_advice all = jg_advice_unknown();
    double fewest_cpus = NAN;
    JG_EACH_MEMBER_OF (member, group) {
        if (!with_outliers && jg_is_outlier(member))
            continue;
        struct jg_advice advice = advice_of(runs, member);
        jg_advice_cover(&all, &advice);
        all.is_lower_bound |= member->run->lacks_array_tasks || isnan(advice.memory_bytes);
        fewest_cpus = jg_smaller(fewest_cpus, advice.memory_cpus);
    }
    /* A run that had its memory from more CPUs than the others must get it from these. */
    if (fewest_cpus < all.memory_cpus)
        all.cpu_bytes = jg_larger(all.cpu_bytes, all.task_bytes / all.task_cpus);
    return all;
}

static void mark_outliers(struct jg_run_group *group, double least_bytes, double least_seconds)
{
    group->outlier_count = 0;
    JG_EACH_MEMBER_OF (member, group) {
        member->has_odd_memory = member->run->overview.peak_bytes >= least_bytes;
        member->has_odd_time = member->run->overview.run_seconds >= least_seconds;
        group->outlier_count += jg_is_outlier(member);
    }
}

/* Only a run without which the request would be smaller is worth naming. */
static void find_outliers(struct jg_run_group *group, const struct jg_runs *runs,
                          double least_bytes, double least_seconds)
{
    mark_outliers(group, least_bytes, least_seconds);
    if (group->outlier_count == 0)
        return;
    struct jg_advice rest = advise(runs, group, false);
    mark_outliers(group, rest.memory_bytes < group->advice.memory_bytes ? least_bytes : INFINITY,
                  rest.seconds < group->advice.seconds ? least_seconds : INFINITY);
    group->advice_for_rest = advise(runs, group, false);
}

static int by_key(const void *a, const void *b)
{
    const struct jg_grouped_run *left = a, *right = b;
    int order = strverscmp(left->key, right->key);
    return order ? order : JG_COMPARE(left->run, right->run);
}

static bool is_better_pattern(const struct jg_listed_run *run, const struct jg_listed_run *best)
{
    const struct jg_advice *own = &run->overview.advice;
    if (own->withheld || isnan(own->memory_bytes) || !best)
        return !own->withheld && !isnan(own->memory_bytes);
    const struct jg_advice *other = &best->overview.advice;
    int order =
        JG_COMPARE(jg_larger(own->gpus * own->nodes, 0), jg_larger(other->gpus * other->nodes, 0));
    order = order ? order : JG_COMPARE(own->nodes, other->nodes);
    order = order ? order : JG_COMPARE(own->tasks, other->tasks);
    order = order ? order : JG_COMPARE(run->texts[JG_RUN_JOB] != 0, best->texts[JG_RUN_JOB] != 0);
    return order >= 0;
}

static void sum_up(struct jg_run_group *group, const struct jg_runs *runs, struct jg_buffer *values)
{
    group->count = (double)group->member_count;
    group->fewest_gpus = NAN;
    struct jg_waste *waste = &group->waste;
    *waste = (struct jg_waste){NAN, NAN, NAN};
    JG_EACH_MEMBER_OF (member, group) {
        const struct jg_listed_run *run = member->run;
        group->failed += jg_outcome_is_failure(run->overview.outcome);
        group->running += run->overview.outcome == JG_OUTCOME_RUNNING;
        waste->core_hours = jg_sum(waste->core_hours, run->waste.core_hours);
        waste->gpu_hours = jg_sum(waste->gpu_hours, run->waste.gpu_hours);
        waste->gib_hours = jg_sum(waste->gib_hours, run->waste.gib_hours);
        group->pattern = is_better_pattern(run, group->pattern) ? run : group->pattern;
        group->fewest_gpus = jg_smaller(group->fewest_gpus, run->overview.advice.gpus);
    }
    group->cores = range_of(group, cores_of, values);
    group->gpu_percent = range_of(group, gpu_percent_of, values);
    group->memory_percent = range_of(group, jg_memory_percent, values).median;
    group->cpu_percent = range_of(group, jg_cpu_percent, values).median;
    group->time_percent = range_of(group, time_percent_of, values).median;
    group->memory = range_of(group, memory_of, values);
    double least_bytes = least_outlier(values);
    group->seconds = range_of(group, seconds_of, values);
    group->advice = advise(runs, group, true);
    if (!group->pattern) {
        group->advice = jg_advice_unknown();
        group->advice.is_lower_bound = true;
    }
    find_outliers(group, runs, least_bytes, least_outlier(values));
}

static int by_waste(const void *a, const void *b)
{
    const struct jg_run_group *left = a, *right = b;
    int order =
        JG_COMPARE(jg_larger(right->waste.core_hours, 0), jg_larger(left->waste.core_hours, 0));
    return order ? order : JG_COMPARE(left->members, right->members);
}

void jg_groups_add(struct jg_run_groups *groups, const struct jg_listed_run *run, const char *key,
                   bool is_alone)
{
    struct jg_grouped_run member = {.run = run, .key = key, .is_alone = is_alone};
    jg_buffer_add(&groups->members, &member, sizeof member);
}

void jg_groups_finish(struct jg_run_groups *groups, const struct jg_runs *runs)
{
    JG_AUTO_BUFFER values = {0};
    jg_buffer_sort(&groups->members, sizeof(struct jg_grouped_run), by_key);
    struct jg_grouped_run *members = JG_ITEMS(&groups->members, struct jg_grouped_run);
    size_t total = JG_ITEM_COUNT(&groups->members, struct jg_grouped_run);
    for (size_t first = 0, count; first < total; first += count) {
        for (count = 1;
             first + count < total && strcmp(members[first].key, members[first + count].key) == 0;)
            count++;
        struct jg_run_group group = {members[first].key, members + first, .member_count = count};

        sum_up(&group, runs, &values);
        jg_buffer_add(&groups->list, &group, sizeof group);
    }
    groups->list.failed |= groups->members.failed || values.failed;
    jg_buffer_sort(&groups->list, sizeof(struct jg_run_group), by_waste);
}

void jg_groups_free(struct jg_run_groups *groups)
{
    jg_buffer_free(&groups->list);
    jg_buffer_free(&groups->members);
}
