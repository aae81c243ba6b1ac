/* Runs that belong together, such as a sweep or a user's: their spread, their waste, and one
 * request that fits them all. */
#pragma once

#include "analysis/runs/runs.h"

struct jg_range {
    double low, median, high;
};

struct jg_grouped_run {
    const struct jg_listed_run *run;
    const char *key;
    bool is_alone; /* it is advised without the rest of its scheduler's job */
    bool has_odd_memory, has_odd_time;
};

struct jg_run_group {
    const char *key;                /* empty for the runs that have none */
    struct jg_grouped_run *members; /* the oldest first */
    size_t member_count;
    double count, failed, running;
    struct jg_range memory, seconds, cores, gpu_percent;
    double memory_percent, cpu_percent, time_percent; /* medians, of what they were given */
    struct jg_waste waste;

    struct jg_advice advice;
    /* Whose form of request to use: the latest of the runs with most GPUs, nodes and tasks. NULL if
     * none has advice. */
    const struct jg_listed_run *pattern;
    double fewest_gpus; /* of the runs that have any */
    size_t outlier_count;
    struct jg_advice advice_for_rest; /* without those */
};

/* Zeroed, it is empty. It borrows from the runs. */
struct jg_run_groups {
    struct jg_buffer list; /* of struct jg_run_group, those that waste most first */
    struct jg_buffer members;
};

/* `key` must outlive the groups. */
void jg_groups_add(struct jg_run_groups *groups, const struct jg_listed_run *run, const char *key,
                   bool is_alone);
/* Call after adding. */
void jg_groups_finish(struct jg_run_groups *groups, const struct jg_runs *runs);
void jg_groups_free(struct jg_run_groups *groups);
#define JG_AUTO_GROUPS __attribute__((cleanup(jg_groups_free))) struct jg_run_groups

#define JG_EACH_MEMBER_OF(member, group)                   \
    for (struct jg_grouped_run *member = (group)->members; \
         member < (group)->members + (group)->member_count; member++)

static inline bool jg_is_outlier(const struct jg_grouped_run *member)
{
    return member->has_odd_memory || member->has_odd_time;
}

/* Of what a run was given. */
double jg_memory_percent(const struct jg_overview *overview);
double jg_cpu_percent(const struct jg_overview *overview);
