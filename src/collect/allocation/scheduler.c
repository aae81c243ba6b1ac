#include "collect/allocation/scheduler.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/allocation/slurm.h"

static void read_pbs(struct jg_allocation *allocation, struct jg_environment *environment)
{
    jg_environment_take_cpus(environment, allocation, "PBS_NUM_PPN");
    /* Torque gives the length alone, so it is counted from our own start. */
    int64_t seconds = jg_environment_count(environment, "PBS_WALLTIME");
    int64_t now = jg_clock_us(CLOCK_REALTIME) / JG_SECOND;
    if (seconds > 0)
        jg_allocation_set_time(allocation, now, now + seconds, "PBS_WALLTIME");
}

static const struct scheduler {
    const char *name;
    const char *id;
    const char *proof; /* since other programs use JOB_ID too */
    const char *cpus;
    void (*read_more)(struct jg_allocation *allocation, struct jg_environment *environment);
} schedulers[] = {
    {"slurm", "SLURM_JOB_ID", NULL, "SLURM_CPUS_ON_NODE", jg_slurm_read},
    {"slurm", "SLURM_JOBID", NULL, "SLURM_CPUS_ON_NODE", jg_slurm_read},
    {"pbs", "PBS_JOBID", NULL, "NCPUS", read_pbs},
    {"lsf", "LSB_JOBID", NULL, "LSB_DJOB_NUMPROC", NULL},
    {"grid_engine", "JOB_ID", "NSLOTS", "NSLOTS", NULL},
    {"grid_engine", "JOB_ID", "SGE_ROOT", "NSLOTS", NULL},
};

/* The innermost launcher first, since each inherits the variables of those around it. */
static const struct launcher {
    const char *rank, *ranks, *local_rank, *local_ranks, *launch;
} launchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_PORT"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE", "SLURM_STEP_ID"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID PALS_LOCAL_RANKID SLURM_LOCALID", "MPI_LOCALNRANKS",
     "SLURM_STEP_ID"},
    {"PALS_RANKID", "", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "PALS_APID"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_RANK",
     "JSM_NAMESPACE_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS SLURM_NTASKS", "SLURM_LOCALID", "", "SLURM_STEP_ID"},
};

static void read_ranks(struct jg_allocation *allocation, struct jg_environment *environment)
{
    for (size_t i = 0; i < JG_COUNT(launchers) && !jg_known(allocation->rank); i++) {
        allocation->rank = jg_environment_count(environment, launchers[i].rank);
        if (!jg_known(allocation->rank))
            continue;
        const char *launch = jg_environment_text(environment, launchers[i].launch);
        jg_text_copy(allocation->launch, sizeof allocation->launch, launch ? launch : "");
        allocation->ranks = jg_environment_count(environment, launchers[i].ranks);
        allocation->local_rank = jg_environment_count(environment, launchers[i].local_rank);
        allocation->local_ranks = jg_or(jg_environment_count(environment, launchers[i].local_ranks),
                                        allocation->local_ranks);
    }
}

void jg_scheduler_read(struct jg_allocation *allocation, struct jg_environment *environment)
{
    for (size_t i = 0; i < JG_COUNT(schedulers) && !allocation->scheduler[0]; i++) {
        const struct scheduler *scheduler = &schedulers[i];
        const char *id = jg_environment_text(environment, scheduler->id);
        if (!id || (scheduler->proof && !jg_environment_text(environment, scheduler->proof)))
            continue;
        jg_text_copy(allocation->scheduler, sizeof allocation->scheduler, scheduler->name);
        jg_text_copy(allocation->job_id, sizeof allocation->job_id, id);
        jg_environment_take_cpus(environment, allocation, scheduler->cpus);
        if (scheduler->read_more)
            scheduler->read_more(allocation, environment);
    }
    if (!allocation->scheduler[0] && jg_environment_text(environment, "KUBERNETES_SERVICE_HOST"))
        strcpy(allocation->scheduler, "kubernetes");
    /* torchrun's default is the word "none". */
    const char *run_id = jg_environment_text(environment, "TORCHELASTIC_RUN_ID");
    if (!allocation->job_id[0] && run_id && strcmp(run_id, "none") != 0)
        jg_text_copy(allocation->job_id, sizeof allocation->job_id, run_id);
    const char *name = jg_environment_text(environment, "JOBGAUGE_JOB_ID");
    jg_text_copy(allocation->name, sizeof allocation->name, name ? name : "");
    read_ranks(allocation, environment);
}
