/* Finds a process's cgroups in the file system (v1, v2 or hybrid), and reads their files. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum jg_controller {
    JG_MEMORY_CONTROLLER,
    JG_QUOTA_CONTROLLER,
    JG_CPU_TIME_CONTROLLER,
    JG_CPUSET_CONTROLLER,
    JG_PRESSURE_CONTROLLER,
    JG_PIDS_CONTROLLER,
    JG_CONTROLLERS
};

/* One group of one hierarchy. */
struct jg_cgroup {
    int version;     /* 1 or 2; 0 if there is none */
    bool is_subtree; /* its mount starts below the root of the hierarchy */
    size_t mount_length;
    char folder[1024];
};

struct jg_cgroup_places {
    struct jg_cgroup of[JG_CONTROLLERS];
    char path[512];      /* of the memory controller's, as the kernel names it */
    const char *missing; /* why it has none, or NULL */
};

/* `process` is a pid or "self". */
void jg_cgroup_find(struct jg_cgroup_places *places, const char *process);
/* Moves to the parent. False at the top of what is mounted. */
bool jg_cgroup_up(struct jg_cgroup *group);
/* The last part of its folder's name; "" at the top. */
const char *jg_cgroup_name(const struct jg_cgroup *group);
/* Opens the file that has this name in the group's version; either may be NULL. */
int jg_cgroup_open(const struct jg_cgroup *group, const char *v1_name, const char *v2_name);
/* In version 2 a group without the memory controller is counted in its nearest ancestor with it.
 * This moves `group` up until it has the file. */
int jg_cgroup_open_nearest(struct jg_cgroup *group, const char *v1_name, const char *v2_name);
/* Reads such a file. It gives "" if there is none. */
const char *jg_cgroup_text(const struct jg_cgroup *group, const char *v1_name, const char *v2_name,
                           struct jg_buffer *text);
/* The number that such a file starts with. JG_UNKNOWN also for every spelling of "no limit". */
int64_t jg_cgroup_number(const struct jg_cgroup *group, const char *v1_name, const char *v2_name);
