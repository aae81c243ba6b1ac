#include "collect/allocation/allocation.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/allocation/job_cgroup.h"
#include "collect/allocation/scheduler.h"
#include "collect/allocation/user.h"
#include "collect/procfs.h"

/* A site may allow a tenth more than was requested (AllowedRAMSpace). A request that is further
 * below the limit is stale. */
#define ALLOWED_EXCESS_PARTS 10

/* False where one scheduler runs inside a job of another, as Flux in Slurm or a glidein does, and
 * its jobs share that job's cgroup. Flux does so inside its own jobs too. */
static bool is_own_cgroup(const struct jg_allocation *allocation,
                          const struct jg_cgroup_limits *cgroups)
{
    bool is_flux = strcmp(allocation->scheduler, "flux") == 0;
    if (!cgroups->scheduler || (!is_flux && strcmp(allocation->scheduler, "htcondor") != 0))
        return true;
    /* The first letter of a Flux id has two spellings. */
    return strcmp(allocation->scheduler, cgroups->scheduler) == 0 &&
           (!is_flux ||
            (cgroups->job_id[0] && jg_text_ends(allocation->job_id, cgroups->job_id + 1)));
}

/* Such as "cgroup v2 of Slurm job 42". */
static void name_cgroup(char *source, const struct jg_resources *resources, const char *what,
                        int version)
{
    const struct jg_allocation *allocation = &resources->allocation;
    const struct jg_cgroup_limits *cgroups = &resources->cgroups;
    bool is_own = is_own_cgroup(allocation, cgroups);
    const char *id = is_own ? allocation->job_id : cgroups->job_id;
    const char *title = jg_scheduler_title(is_own ? allocation->scheduler : cgroups->scheduler);
    char job[96] = "";
    if (*id)
        snprintf(job, sizeof job, " job %s", id);
    snprintf(source, JG_SOURCE_BYTES, "%scgroup v%d%s%s%s", what, version, *title ? " of " : "",
             title, *title ? job : "");
}

static void name_request(char *source, const struct jg_allocation *allocation)
{
    char variable[48];
    jg_text_copy(variable, sizeof variable, source);
    if (variable[0])
        snprintf(source, JG_SOURCE_BYTES, "%s request, %s",
                 jg_scheduler_title(allocation->scheduler), variable);
}

static bool is_tighter(int64_t candidate, int64_t current)
{
    return jg_known(candidate) && (!jg_known(current) || candidate <= current);
}

/* Slurm's variables are inherited, from another component of a heterogeneous job or from the job
 * that submitted this one, but it makes the cgroups for this very job and step. */
static bool is_request_stale(const struct jg_resources *resources)
{
    const struct jg_allocation *allocation = &resources->allocation;
    int64_t slurms_bytes = resources->cgroups.job_memory_bytes;
    return strcmp(allocation->scheduler, "slurm") == 0 && jg_known(slurms_bytes) &&
           slurms_bytes - JG_MIB >
               allocation->memory_bytes + allocation->memory_bytes / ALLOWED_EXCESS_PARTS;
}

static void settle_memory(struct jg_resources *resources, int64_t given_bytes,
                          int64_t machine_swap_kib)
{
    struct jg_allocation *allocation = &resources->allocation;
    const struct jg_cgroup_limits *cgroups = &resources->cgroups;
    if (jg_known(allocation->memory_bytes) && is_request_stale(resources)) {
        allocation->memory_bytes = JG_UNKNOWN;
        allocation->memory_source[0] = '\0';
    }
    name_request(allocation->memory_source, allocation);
    allocation->memory_kind = jg_known(allocation->memory_bytes) ? JG_LIMIT_REQUESTED : JG_UNKNOWN;
    /* A site may allow a little more than was asked for, and the kernel rounds to pages. */
    if (cgroups->level_count > 0 &&
        is_tighter(cgroups->levels[0].limit_bytes / JG_MIB * JG_MIB, allocation->memory_bytes)) {
        allocation->memory_bytes = cgroups->levels[0].limit_bytes;
        allocation->memory_kind = JG_LIMIT_ENFORCED;
        name_cgroup(allocation->memory_source, resources, "", cgroups->levels[0].group.version);
    }
    if (allocation->memory_kind != JG_LIMIT_ENFORCED &&
        is_tighter(resources->machine_bytes, allocation->memory_bytes)) {
        allocation->memory_bytes = resources->machine_bytes;
        allocation->memory_kind = JG_LIMIT_MACHINE;
        strcpy(allocation->memory_source, "machine");
    }
    if (jg_known(given_bytes) &&
        (!jg_known(allocation->memory_bytes) || given_bytes < allocation->memory_bytes ||
         allocation->memory_kind == JG_LIMIT_MACHINE)) {
        allocation->outer_memory_bytes = allocation->memory_bytes;
        allocation->outer_memory_kind = allocation->memory_kind;
        memcpy(allocation->outer_memory_source, allocation->memory_source, JG_SOURCE_BYTES);
        allocation->memory_bytes = given_bytes;
        allocation->memory_kind = JG_LIMIT_GIVEN;
        strcpy(allocation->memory_source, "--memory-limit");
    }
    allocation->swap_bytes = jg_known(machine_swap_kib) ? machine_swap_kib * JG_KIB : JG_UNKNOWN;
    if (is_tighter(cgroups->swap_bytes, allocation->swap_bytes))
        allocation->swap_bytes = cgroups->swap_bytes;
}

/* So that a reader can tell whether ranks are pinned to the same CPUs. One that does not fit is
 * left out. */
static void record_mask(struct jg_allocation *allocation, const struct jg_cpus *cpus)
{
    size_t length = 0, left = (size_t)CPU_COUNT_S(sizeof *cpus, cpus->sets);
    unsigned char digits[sizeof allocation->cpu_mask - 1] = {0};
    for (size_t cpu = 0; left > 0 && cpu < 4 * sizeof digits; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof *cpus, cpus->sets))
            continue;
        digits[cpu / 4] |= (unsigned char)(1 << cpu % 4);
        length = cpu / 4 + 1;
        left--;
    }
    for (size_t i = 0; left == 0 && i < length; i++)
        sprintf(allocation->cpu_mask + i, "%x", digits[length - 1 - i]);
}

static void settle_cpus(struct jg_resources *resources, pid_t pid)
{
    struct jg_allocation *allocation = &resources->allocation;
    const struct jg_cgroup_limits *cgroups = &resources->cgroups;
    /* Slurm sets this one anew for each step on each node. The others are inherited. */
    bool may_be_stale = cgroups->is_scheduled && strcmp(allocation->scheduler, "slurm") == 0 &&
                        strcmp(allocation->cpus_source, "SLURM_CPUS_ON_NODE") != 0;
    name_request(allocation->cpus_source, allocation);
    /* The mask of one rank is narrower than the job's, and ours says nothing of another root. */
    int count = jg_cpus_parse(cgroups->cpuset, &resources->cpus);
    bool confined = count > 0 && (*jg_sysroot() || count < jg_host_cpus());
    if (!confined && !*jg_sysroot() &&
        sched_getaffinity(pid, sizeof resources->cpus, resources->cpus.sets) == 0)
        count = CPU_COUNT_S(sizeof resources->cpus, resources->cpus.sets);

    if (confined && (may_be_stale || is_tighter(100 * count, allocation->centicores))) {
        allocation->centicores = 100 * count;
        name_cgroup(allocation->cpus_source, resources, "cpuset in ",
                    cgroups->places.of[JG_CPUSET_CONTROLLER].version);
        record_mask(allocation, &resources->cpus);
    } else if (count > 0 && !jg_known(allocation->centicores)) {
        record_mask(allocation, &resources->cpus);
        allocation->centicores = 100 * count;
        jg_text_copy(allocation->cpus_source, sizeof allocation->cpus_source,
                     count < jg_host_cpus() ? "CPU affinity" : "machine");
    }
    if (is_tighter(cgroups->quota_centicores, allocation->centicores)) {
        allocation->centicores = cgroups->quota_centicores;
        name_cgroup(allocation->cpus_source, resources, "quota in ", cgroups->quota_group.version);
    }
}

static void settle_time(struct jg_allocation *allocation, int64_t given_us)
{
    name_request(allocation->time_source, allocation);
    if (!jg_known(given_us))
        return;
    allocation->time_us = given_us;
    allocation->ends_unix_us = jg_clock_us(CLOCK_REALTIME) + given_us;
    allocation->time_kind = JG_LIMIT_GIVEN;
    strcpy(allocation->time_source, "--time-limit");
}

static void settle_identity(struct jg_allocation *allocation, struct jg_cgroup_limits *cgroups)
{
    if (!allocation->scheduler[0] && cgroups->scheduler)
        jg_text_copy(allocation->scheduler, sizeof allocation->scheduler, cgroups->scheduler);
    /* In its own cgroup namespace a container sees no telling path. */
    if (!allocation->scheduler[0] && cgroups->level_count > 0 &&
        strcmp(cgroups->places.path, "/") == 0) {
        JG_AUTO_CLOSE marker = jg_open("%s/.dockerenv", jg_sysroot());
        if (marker >= 0)
            strcpy(allocation->scheduler, "docker");
    }
    if (!allocation->job_id[0])
        jg_text_copy(allocation->job_id, sizeof allocation->job_id, cgroups->job_id);
    const struct jg_cgroup *group = &cgroups->job[JG_MEMORY_CONTROLLER];
    if (group->version)
        jg_text_copy(allocation->cgroup, sizeof allocation->cgroup,
                     *jg_cgroup_name(group) ? group->folder + group->mount_length : "/");
    cgroups->is_scheduled &= is_own_cgroup(allocation, cgroups);
    allocation->owns_cgroup = cgroups->is_scheduled ? 1 : JG_UNKNOWN;
    allocation->kills_whole_group = cgroups->kills_whole_group ? 1 : JG_UNKNOWN;
}

/* CUDA_VISIBLE_DEVICES numbers the GPUs that the container has, so it must not get fewer. */
static void read_docker(struct jg_allocation *allocation, const struct jg_environment *environment)
{
    allocation->node_gpus = jg_environment_gpus(environment);
    if (jg_environment_text(environment, "CUDA_VISIBLE_DEVICES"))
        strcpy(allocation->request_style, "all");
}

void jg_resources_find(struct jg_resources *resources, pid_t pid,
                       const struct jg_given_limits *given)
{
    char process[16] = "self";
    if (pid)
        snprintf(process, sizeof process, "%d", pid);
    JG_AUTO_BUFFER meminfo = {0};
    jg_read_path(&meminfo, "%s/proc/meminfo", jg_sysroot());
    int64_t kib = jg_keyed_number(jg_buffer_text(&meminfo), "MemTotal:");
    resources->machine_bytes = kib > 0 && kib < INT64_MAX / JG_MIB ? kib * JG_KIB : JG_UNKNOWN;
    int64_t swap_kib = jg_keyed_number(jg_buffer_text(&meminfo), "SwapTotal:");

    jg_fields_reset(jg_allocation_fields, &resources->allocation);
    jg_environment_open(&resources->environment, process);
    /* lxcfs shows a container's limit as the machine's memory, and that limit must still count. */
    jg_cgroup_read_limits(&resources->cgroups, process,
                          jg_known(resources->machine_bytes) ? resources->machine_bytes + 1
                                                             : JG_UNKNOWN);
    jg_scheduler_read(&resources->allocation, &resources->environment,
                      resources->cgroups.places.path);
    jg_user_find(&resources->allocation, &resources->environment);
    settle_identity(&resources->allocation, &resources->cgroups);
    if (strcmp(resources->allocation.scheduler, "docker") == 0)
        read_docker(&resources->allocation, &resources->environment);
    settle_memory(resources, given->memory_bytes, jg_min(swap_kib, INT64_MAX / JG_MIB));
    settle_cpus(resources, pid);
    settle_time(&resources->allocation, given->time_us);
    jg_job_cgroup_read(&resources->allocation, &resources->cgroups);
}

void jg_resources_free(struct jg_resources *resources)
{
    jg_environment_close(&resources->environment);
}
