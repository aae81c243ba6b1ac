/* What the job was given: the tightest of the kernel's limits, the scheduler's request, the user's
 * word and the machine. Found without privilege, and by reading alone. */
#ifndef JG_COLLECT_ALLOCATION_ALLOCATION_H
#define JG_COLLECT_ALLOCATION_ALLOCATION_H

#include <sched.h>
#include <sys/types.h>

#include "collect/allocation/environment.h"
#include "collect/cgroup/limits.h"
#include "recording/records.h"

enum {
    JG_MOST_CPUS = 4096
};

struct jg_cpus {
    cpu_set_t sets[JG_MOST_CPUS / CPU_SETSIZE];
};

/* Each JG_UNKNOWN unless the user gave it. */
struct jg_given_limits {
    int64_t memory_bytes;
    int64_t time_us;
};

/* The setting that a job runs in. */
struct jg_setting {
    struct jg_allocation allocation;
    struct jg_cgroup_limits cgroups;
    struct jg_environment environment;
    struct jg_cpus cpus; /* that it may run on */
    int64_t machine_bytes;
};

/* Of a process, or with pid 0 of our own. */
void jg_setting_find(struct jg_setting *setting, pid_t pid, const struct jg_given_limits *given);
void jg_setting_free(struct jg_setting *setting);

static inline bool jg_cpus_have(const struct jg_cpus *cpus, int cpu)
{
    return CPU_ISSET_S((size_t)cpu, sizeof *cpus, cpus->sets);
}

#endif
