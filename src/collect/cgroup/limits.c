#include "collect/cgroup/limits.h"

#include <ctype.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"

static int64_t tighter(int64_t a, int64_t b)
{
    return jg_known(a) && jg_known(b) ? jg_min(a, b) : jg_max(a, b);
}

/* Use at a level includes that of the levels below, so they cannot fill before it does unless
 * their limit is lower. */
static void add_level(struct jg_cgroup_limits *limits, const struct jg_cgroup *group, int64_t bytes)
{
    while (limits->level_count > 0 && limits->levels[limits->level_count - 1].limit_bytes >= bytes)
        limits->level_count--;
    if (limits->level_count < JG_MOST_MEMORY_LEVELS)
        limits->levels[limits->level_count++] = (struct jg_memory_level){*group, bytes};
}

/* Version 1 tells of limits above the top of a container's mount too. */
static void add_hidden_level(struct jg_cgroup_limits *limits, int64_t machine_bytes)
{
    const struct jg_cgroup *own = &limits->places.of[JG_MEMORY_CONTROLLER];
    JG_AUTO_BUFFER text = {0};
    const char *stat = jg_cgroup_text(own, "memory.stat", NULL, &text);
    int64_t bytes = jg_keyed_number(stat, "hierarchical_memory_limit ");
    int64_t with_swap = jg_keyed_number(stat, "hierarchical_memsw_limit ");
    if (bytes <= 0 || bytes >= machine_bytes)
        return;
    bool hides_ancestors = own->is_subtree || !*jg_cgroup_name(own);
    if (hides_ancestors && (limits->level_count == 0 || bytes < limits->levels[0].limit_bytes)) {
        limits->level_count = 0;
        add_level(limits, own, bytes);
    }
    if (with_swap >= bytes && with_swap < INT64_MAX / 2)
        limits->swap_bytes = with_swap - bytes;
}

/* Above memory.high a job crawls, and Slurm sets it to what was asked for. */
int64_t jg_cgroup_memory_limit(const struct jg_cgroup *group)
{
    return tighter(jg_cgroup_number(group, "memory.limit_in_bytes", "memory.max"),
                   jg_cgroup_number(group, NULL, "memory.high"));
}

static void read_memory_limits(struct jg_cgroup_limits *limits, int64_t machine_bytes)
{
    struct jg_cgroup group = limits->places.of[JG_MEMORY_CONTROLLER];
    do {
        int64_t bytes = jg_cgroup_memory_limit(&group);
        if (bytes > 0 && bytes < machine_bytes)
            add_level(limits, &group, bytes);
        limits->swap_bytes =
            tighter(limits->swap_bytes, jg_cgroup_number(&group, NULL, "memory.swap.max"));
        limits->kills_whole_group |= jg_cgroup_number(&group, NULL, "memory.oom.group") == 1;
    } while (jg_cgroup_up(&group));
    add_hidden_level(limits, machine_bytes);
}

static int64_t quota_of(const struct jg_cgroup *group)
{
    JG_AUTO_BUFFER text = {0};
    const char *at = jg_cgroup_text(group, "cpu.cfs_quota_us", "cpu.max", &text);
    int64_t quota_us = jg_take_integer(&at);
    if (quota_us <= 0 || quota_us > INT64_MAX / 200)
        return JG_UNKNOWN;
    int64_t period_us = group->version == 1 ? jg_cgroup_number(group, "cpu.cfs_period_us", NULL)
                                            : jg_take_integer(&at);
    return period_us > 0 ? jg_max((quota_us * 100 + period_us / 2) / period_us, 1) : JG_UNKNOWN;
}

static void read_cpu_limits(struct jg_cgroup_limits *limits)
{
    struct jg_cgroup group = limits->places.of[JG_QUOTA_CONTROLLER];
    do {
        int64_t centicores = quota_of(&group);
        if (jg_known(centicores) && tighter(centicores, limits->quota_centicores) == centicores) {
            limits->quota_centicores = centicores;
            limits->quota_group = group;
        }
    } while (jg_cgroup_up(&group));

    JG_AUTO_BUFFER text = {0};
    group = limits->places.of[JG_CPUSET_CONTROLLER];
    do {
        const char *list =
            jg_cgroup_text(&group, "cpuset.effective_cpus", "cpuset.cpus.effective", &text);
        if (!isdigit((unsigned char)*list))
            list = jg_cgroup_text(&group, "cpuset.cpus", "cpuset.cpus", &text);
        if (isdigit((unsigned char)*list) && strlen(list) < sizeof limits->cpuset)
            jg_text_copy(limits->cpuset, strcspn(list, "\n") + 1, list);
    } while (!limits->cpuset[0] && jg_cgroup_up(&group));
}

/* Flux has systemd run a job as imp-shell-RANK-ID.service, or as shell-RANK-ID.service. */
static bool names_flux_unit(const char *name)
{
    const char *at = name + (jg_text_starts(name, "imp-") ? strlen("imp-") : 0);
    if (!jg_text_starts(at, "shell-"))
        return false;
    at += strlen("shell-");
    return jg_known(jg_take_integer(&at)) && jg_text_starts(at, "-f") &&
           jg_text_ends(at, ".service");
}

/* Moves a group up to the one that a batch scheduler made for the job, and names the scheduler. */
static const char *climb_to_job(struct jg_cgroup *group)
{
    static const struct {
        const char *parent;
        const char *scheduler;
    } homes[] = {{"torque", "pbs"}, {"jobid", "pbs"}, {"pbspro", "pbs"}, {"UGE", "grid_engine"}};

    struct jg_cgroup child = *group;
    for (struct jg_cgroup parent = child; jg_cgroup_up(&parent); child = parent) {
        const char *name = jg_cgroup_name(&child);
        /* The job's folder is job_ID, or from Slurm 26.05 a SLUID. */
        const char *scheduler = jg_text_starts(name, "step_") ? "slurm" : NULL;
        bool is_step = scheduler != NULL;
        if (jg_text_starts(name, "job_") && strstr(parent.folder, "slurm"))
            scheduler = "slurm";
        if (jg_text_starts(name, "job.") && strstr(parent.folder, "/lsf/"))
            scheduler = "lsf";
        /* Such as condor_var_lib_condor_execute_slot1_2@node1. */
        if (strstr(name, "slot") && strchr(name, '@') && strstr(child.folder, "condor"))
            scheduler = "htcondor";
        if (names_flux_unit(name))
            scheduler = "flux";
        for (size_t i = 0; i < JG_COUNT(homes); i++) {
            if (strcmp(jg_cgroup_name(&parent), homes[i].parent) == 0)
                scheduler = homes[i].scheduler;
        }
        if (scheduler) {
            *group = is_step ? parent : child;
            return scheduler;
        }
    }
    return NULL;
}

static void name_job(struct jg_cgroup_limits *limits, const char *scheduler, const char *name)
{
    limits->scheduler = scheduler;
    limits->is_scheduled = true;
    if (strcmp(scheduler, "htcondor") == 0) /* its folder is named for the slot */
        return;
    if (names_flux_unit(name)) {
        const char *id = strrchr(name, '-') + 1;
        snprintf(limits->job_id, sizeof limits->job_id, "%.*s", (int)strcspn(id, "."), id);
        return;
    }
    bool prefixed = jg_text_starts(name, "job_") || jg_text_starts(name, "job.");
    jg_text_copy(limits->job_id, sizeof limits->job_id, prefixed ? name + strlen("job_") : name);
}

/* Moves a group up to the depth of another, where both have the same path. */
static void climb_like(struct jg_cgroup *group, const struct jg_cgroup *model)
{
    struct jg_cgroup at = *group;
    while (strcmp(at.folder + at.mount_length, model->folder + model->mount_length) != 0) {
        if (!jg_cgroup_up(&at))
            return;
    }
    *group = at;
}

/* The top of a mount may be a container's own group, which has files that the real root lacks. */
static bool is_whole_machine(const struct jg_cgroup *group)
{
    if (*jg_cgroup_name(group))
        return false;
    JG_AUTO_CLOSE below_root = jg_cgroup_open(group, NULL, "cgroup.events");
    JG_AUTO_CLOSE limited = jg_cgroup_open(group, NULL, "memory.current");
    return group->version == 1 ? !group->is_subtree : below_root < 0 && limited < 0;
}

static void choose_job_groups(struct jg_cgroup_limits *limits)
{
    const struct jg_cgroup *limited = limits->level_count           ? &limits->levels[0].group
                                      : limits->quota_group.version ? &limits->quota_group
                                                                    : NULL;
    for (size_t i = 0; i < JG_COUNT(limits->job); i++) {
        struct jg_cgroup *group = &limits->job[i];
        *group = limits->places.of[i];
        const char *scheduler = climb_to_job(group);
        if (scheduler && !limits->scheduler)
            name_job(limits, scheduler, jg_cgroup_name(group));
        if (!scheduler && limited)
            climb_like(group, limited);
        /* On a hybrid host the group in version 2 may be the container runtime's. */
        bool stranger = group->version == 2 &&
                        limits->places.of[JG_MEMORY_CONTROLLER].version == 1 &&
                        !jg_text_starts(limits->places.path, group->folder + group->mount_length);
        bool has_limit = limited && strcmp(limited->folder + limited->mount_length, "") == 0 &&
                         i != JG_PRESSURE_CONTROLLER;
        if (stranger || (!has_limit && is_whole_machine(group)))
            group->version = 0;
    }
    /* Version 2 counts CPU time with no controller. */
    if (!limits->job[JG_CPU_TIME_CONTROLLER].version)
        limits->job[JG_CPU_TIME_CONTROLLER] = limits->job[JG_PRESSURE_CONTROLLER];
    const char *path = limits->places.path;
    if (!limits->scheduler && strstr(path, "kubepods"))
        limits->scheduler = "kubernetes";
    else if (!limits->scheduler && (strstr(path, "/docker/") || strstr(path, "/docker-")))
        limits->scheduler = "docker";
}

/* From the process's group up to the scheduler's, or to a container's if that is all we see. */
static int64_t read_job_memory_limit(const struct jg_cgroup_limits *limits)
{
    const struct jg_cgroup *top = &limits->job[JG_MEMORY_CONTROLLER];
    struct jg_cgroup group = limits->places.of[JG_MEMORY_CONTROLLER];
    int64_t bytes = JG_UNKNOWN;
    if (!limits->is_scheduled && strcmp(limits->places.path, "/") != 0)
        return bytes;
    do
        bytes = tighter(bytes, jg_cgroup_memory_limit(&group));
    while (strcmp(group.folder, top->folder) != 0 && jg_cgroup_up(&group));
    return bytes;
}

void jg_cgroup_read_limits(struct jg_cgroup_limits *limits, const char *process,
                           int64_t machine_bytes)
{
    *limits = (struct jg_cgroup_limits){.swap_bytes = JG_UNKNOWN, .quota_centicores = JG_UNKNOWN};
    jg_cgroup_find(&limits->places, process);
    read_memory_limits(limits, jg_or(machine_bytes, INT64_MAX / 2));
    read_cpu_limits(limits);
    choose_job_groups(limits);
    limits->job_memory_bytes = read_job_memory_limit(limits);
}
