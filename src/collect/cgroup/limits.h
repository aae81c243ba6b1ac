/* Reads the limits of a process's cgroups and their ancestors, and finds the job's cgroup. */
#pragma once

#include "collect/cgroup/place.h"

enum {
    JG_MOST_MEMORY_LEVELS = 3
};

struct jg_memory_level {
    struct jg_cgroup group;
    int64_t limit_bytes;
};

struct jg_cgroup_limits {
    struct jg_cgroup_places places;

    /* The innermost first. Each has a higher limit than the one before, and more users. */
    struct jg_memory_level levels[JG_MOST_MEMORY_LEVELS];
    int level_count;
    /* The tightest in the job's own groups, however high; unknown if those are unknown. */
    int64_t job_memory_bytes;
    int64_t swap_bytes;
    bool kills_whole_group;

    int64_t quota_centicores;
    struct jg_cgroup quota_group;
    char cpuset[256]; /* such as "0-3,8"; "" if unknown */

    /* Where use is read: in the scheduler's group for the job, else where the limit is, else in
     * the process's own. A version of 0 where that would be the whole machine. */
    struct jg_cgroup job[JG_PIDS_CONTROLLER];
    const char *scheduler; /* that the path tells of, or NULL */
    bool is_scheduled;     /* a batch scheduler made the group for this job alone */
    char job_id[64];
};

/* That of one group alone, or JG_UNKNOWN. */
int64_t jg_cgroup_memory_limit(const struct jg_cgroup *group);
/* Limits from `machine_bytes` up, which may be unknown, are taken for none. */
void jg_cgroup_read_limits(struct jg_cgroup_limits *limits, const char *process,
                           int64_t machine_bytes);
