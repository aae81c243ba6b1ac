#include "recording/allocation.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define FIRST_SPECIAL_STEP INT64_C(0xfffffff0)

const struct jg_field jg_allocation_fields[] = {
    JG_FIELD(INTEGER, struct jg_allocation, memory_bytes),
    JG_FIELD(INTEGER, struct jg_allocation, memory_kind),
    JG_FIELD(INTEGER, struct jg_allocation, swap_bytes),
    JG_FIELD(INTEGER, struct jg_allocation, centicores),
    JG_FIELD(INTEGER, struct jg_allocation, time_us),
    JG_FIELD(INTEGER, struct jg_allocation, ends_unix_us),
    JG_FIELD(INTEGER, struct jg_allocation, time_kind),
    JG_FIELD(INTEGER, struct jg_allocation, rank),
    JG_FIELD(INTEGER, struct jg_allocation, ranks),
    JG_FIELD(INTEGER, struct jg_allocation, local_rank),
    JG_FIELD(INTEGER, struct jg_allocation, local_ranks),
    JG_FIELD(INTEGER, struct jg_allocation, local_tasks),
    JG_FIELD(INTEGER, struct jg_allocation, step_id),
    JG_FIELD(INTEGER, struct jg_allocation, ranks_are_tasks),
    JG_FIELD(INTEGER, struct jg_allocation, array_tasks),
    JG_FIELD(INTEGER, struct jg_allocation, job_memory_bytes),
    JG_FIELD(INTEGER, struct jg_allocation, owns_cgroup),
    JG_FIELD(INTEGER, struct jg_allocation, kills_whole_group),
    JG_FIELD(TEXT, struct jg_allocation, memory_source),
    JG_FIELD(TEXT, struct jg_allocation, cpus_source),
    JG_FIELD(TEXT, struct jg_allocation, cpu_mask),
    JG_FIELD(INTEGER, struct jg_allocation, outer_memory_bytes),
    JG_FIELD(INTEGER, struct jg_allocation, outer_memory_kind),
    JG_FIELD(TEXT, struct jg_allocation, outer_memory_source),
    JG_FIELD(TEXT, struct jg_allocation, time_source),
    JG_FIELD(TEXT, struct jg_allocation, scheduler),
    JG_FIELD(TEXT, struct jg_allocation, job_id),
    JG_FIELD(TEXT, struct jg_allocation, launch),
    JG_FIELD(TEXT, struct jg_allocation, name),
    JG_FIELD(TEXT, struct jg_allocation, cgroup),
    JG_FIELD(TEXT, struct jg_allocation, user),
    JG_FIELD(TEXT, struct jg_allocation, account),
    JG_FIELD(TEXT, struct jg_allocation, partition),
    JG_FIELD(TEXT, struct jg_allocation, job_name),
    JG_FIELD(TEXT, struct jg_allocation, array_id),
    JG_FIELD(TEXT, struct jg_allocation, gpu_type),
    JG_FIELD(INTEGER, struct jg_allocation, array_index),
    JG_FIELD(INTEGER, struct jg_allocation, restarts),
    JG_FIELD(INTEGER, struct jg_allocation, is_batch),
    JG_FIELD(INTEGER, struct jg_allocation, job_unix_us),
    JG_FIELD(INTEGER, struct jg_allocation, nodes),
    JG_FIELD(INTEGER, struct jg_allocation, tasks),
    JG_FIELD(INTEGER, struct jg_allocation, node_tasks),
    JG_FIELD(INTEGER, struct jg_allocation, node_cpus),
    JG_FIELD(INTEGER, struct jg_allocation, node_gpus),
    JG_FIELD(INTEGER, struct jg_allocation, launches_beside),
    JG_FIELD(INTEGER, struct jg_allocation, memory_unit),
    JG_FIELD(INTEGER, struct jg_allocation, cpus_unit),
    JG_FIELD(INTEGER, struct jg_allocation, gpus_unit),
    JG_FIELD(INTEGER, struct jg_allocation, unit_memory_bytes),
    JG_FIELD(INTEGER, struct jg_allocation, unit_cpus),
    JG_FIELD(INTEGER, struct jg_allocation, unit_gpus),
    JG_FIELD(INTEGER, struct jg_allocation, threads_per_core),
    JG_FIELD(INTEGER, struct jg_allocation, earlier_bytes),
    JG_FIELD(INTEGER, struct jg_allocation, slots),
    JG_FIELD(INTEGER, struct jg_allocation, slot_address_bytes),
    JG_FIELD(INTEGER, struct jg_allocation, has_memory_option),
    JG_FIELD(INTEGER, struct jg_allocation, has_placement),
    JG_FIELD(TEXT, struct jg_allocation, request_style),
    JG_FIELD(TEXT, struct jg_allocation, request_extras),
    JG_FIELD(TEXT, struct jg_allocation, parallel_environment),
    {0},
};

void jg_allocation_set_time(struct jg_allocation *allocation, int64_t start, int64_t end,
                            const char *source)
{
    /* Slurm gives a job without a limit an end that is a year off. */
    if (jg_known(start) && end - start >= INT64_C(365) * 24 * 3600)
        return;
    allocation->time_us = jg_known(start) ? (end - start) * JG_SECOND : JG_UNKNOWN;
    allocation->ends_unix_us = end * JG_SECOND;
    if (jg_known(start) && strcmp(allocation->scheduler, "slurm") == 0)
        allocation->job_unix_us = start * JG_SECOND;
    allocation->time_kind = JG_LIMIT_REQUESTED;
    jg_text_copy(allocation->time_source, sizeof allocation->time_source, source);
}

/* The steps that are no launch have the highest ids, which Slurm prints as -5 or 4294967291. */
bool jg_names_slurm_launch(const char *step_id)
{
    int64_t id = jg_parse_count(step_id);
    return jg_known(id) && id < FIRST_SPECIAL_STEP;
}

/* Release 1.0 recorded a Slurm script as rank 0, with no launch or with the id of its own step. */
bool jg_allocation_has_other_ranks(const struct jg_allocation *allocation)
{
    const char *launch = allocation->launch;
    bool is_of_script = strcmp(allocation->scheduler, "slurm") == 0 && allocation->rank == 0 &&
                        allocation->ranks_are_tasks != 1 && !jg_known(allocation->local_ranks) &&
                        !jg_names_slurm_launch(launch) && !strpbrk(launch, ":@");
    return allocation->ranks > 1 && jg_known(allocation->rank) && !is_of_script;
}

bool jg_allocation_is_shared_by_ranks(const struct jg_allocation *allocation)
{
    return jg_allocation_has_other_ranks(allocation) && allocation->local_ranks != 1;
}

const char *jg_scheduler_title(const char *scheduler)
{
    static const char *const titles[][2] = {
        {"slurm", "Slurm"},
        {"pbs", "PBS"},
        {"lsf", "LSF"},
        {"grid_engine", "Grid Engine"},
        {"flux", "Flux"},
        {"htcondor", "HTCondor"},
        {"kubernetes", "Kubernetes"},
        {"docker", "Docker"},
    };
    for (size_t i = 0; i < JG_COUNT(titles); i++) {
        if (strcmp(scheduler, titles[i][0]) == 0)
            return titles[i][1];
    }
    return "";
}
