#include "collect/allocation/job_cgroup.h"

#include "base/files.h"
#include "base/number.h"
#include "collect/allocation/cpus.h"
#include "collect/cgroup/memory.h"

/* The kernel's high-water mark includes the page cache, which as a rule is still there. */
static int64_t held_earlier(const struct jg_cgroup *group)
{
    JG_AUTO_BUFFER text = {0};
    int64_t mark = jg_cgroup_number(group, "memory.max_usage_in_bytes", "memory.peak");
    int64_t now = jg_cgroup_number(group, "memory.usage_in_bytes", "memory.current");
    int64_t held = jg_parse_memory_stat(jg_cgroup_text(group, "memory.stat", "memory.stat", &text),
                                        group->version)
                       .unreclaimable;
    return jg_known(mark) && jg_known(now) && jg_known(held)
               ? jg_max(mark - jg_max(now - held, 0), 0)
               : JG_UNKNOWN;
}

/* Unknown unless the job has every thread of its first core. */
static int64_t count_threads_per_core(const char *cpuset)
{
    const char *at = cpuset;
    int64_t first = jg_take_integer(&at);
    if (!jg_known(first))
        return JG_UNKNOWN;
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "%s/sys/devices/system/cpu/cpu%lld/topology/thread_siblings_list",
                 jg_sysroot(), (long long)first);
    struct jg_cpus own, siblings;
    int threads = jg_cpus_parse(jg_buffer_text(&text), &siblings);
    jg_cpus_parse(cpuset, &own);
    CPU_AND_S(sizeof own, own.sets, own.sets, siblings.sets);
    return threads > 0 && CPU_COUNT_S(sizeof own, own.sets) == threads ? threads : JG_UNKNOWN;
}

void jg_job_cgroup_read(struct jg_allocation *allocation, const struct jg_cgroup_limits *cgroups)
{
    if (!cgroups->is_scheduled)
        return;
    const struct jg_cgroup *group = &cgroups->job[JG_MEMORY_CONTROLLER];
    allocation->job_memory_bytes = jg_cgroup_memory_limit(group);
    if (allocation->is_batch == 1)
        allocation->earlier_bytes = held_earlier(group);
    allocation->threads_per_core = count_threads_per_core(cgroups->cpuset);
}
