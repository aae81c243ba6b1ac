/* Finds the job's allocation: the tightest of the cgroup limits, the scheduler's request, the
 * user's options and the machine's size. It needs no privilege, and only reads. */
#pragma once

#include <sys/types.h>

#include "collect/allocation/cpus.h"
#include "collect/allocation/environment.h"
#include "collect/cgroup/limits.h"
#include "recording/records.h"

/* Each JG_UNKNOWN unless the user gave it. */
struct jg_given_limits {
    int64_t memory_bytes;
    int64_t time_us;
};

/* The job's allocation, with the cgroups, variables and CPUs that it was found from. */
struct jg_resources {
    struct jg_allocation allocation;
    struct jg_cgroup_limits cgroups;
    struct jg_environment environment;
    struct jg_cpus cpus; /* that it may run on */
    int64_t machine_bytes;
};

/* Of a process, or with pid 0 of our own. */
void jg_resources_find(struct jg_resources *resources, pid_t pid,
                       const struct jg_given_limits *given);
void jg_resources_free(struct jg_resources *resources);
