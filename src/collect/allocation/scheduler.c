#include "collect/allocation/scheduler.h"

#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "collect/allocation/condor.h"
#include "collect/allocation/flux.h"
#include "collect/allocation/grid_engine.h"
#include "collect/allocation/launchers.h"
#include "collect/allocation/lsf.h"
#include "collect/allocation/pbs.h"
#include "collect/allocation/slurm.h"

static void read_slurm(struct jg_allocation *allocation, struct jg_environment *environment)
{
    jg_environment_take_cpus(environment, allocation, "SLURM_CPUS_ON_NODE");
    jg_slurm_read(allocation, environment);
}

/* Those that run inside a job of another come first, since they inherit its variables. */
static const struct scheduler {
    const char *name;
    const char *id;
    const char *proof; /* since other programs use JOB_ID too */
    const char *file;  /* names one that is only on the job's own nodes */
    void (*read)(struct jg_allocation *allocation, struct jg_environment *environment);
} schedulers[] = {
    {"flux", "FLUX_ENCLOSING_ID", NULL, "FLUX_JOB_TMPDIR", jg_flux_read},
    {"flux", "FLUX_JOB_ID", NULL, "FLUX_JOB_TMPDIR", jg_flux_read},
    {"htcondor", "_CONDOR_JOB_AD", NULL, "_CONDOR_JOB_AD", jg_condor_read},
    {"slurm", "SLURM_JOB_ID", NULL, NULL, read_slurm},
    {"slurm", "SLURM_JOBID", NULL, NULL, read_slurm},
    {"pbs", "PBS_JOBID", NULL, NULL, jg_pbs_read},
    {"lsf", "LSB_JOBID", NULL, NULL, jg_lsf_read},
    {"grid_engine", "JOB_ID", "NSLOTS", NULL, jg_grid_engine_read},
    {"grid_engine", "JOB_ID", "SGE_ROOT", NULL, jg_grid_engine_read},
};

/* One whose file is missing may only have submitted this job, so it gives way to any other. */
static const struct scheduler *find_scheduler(const struct jg_environment *environment)
{
    const struct scheduler *doubtful = NULL;
    for (size_t i = 0; i < JG_COUNT(schedulers); i++) {
        const struct scheduler *scheduler = &schedulers[i];
        if (!jg_environment_text(environment, scheduler->id) ||
            (scheduler->proof && !jg_environment_text(environment, scheduler->proof)))
            continue;
        const char *file =
            scheduler->file ? jg_environment_text(environment, scheduler->file) : NULL;
        if (!file || access(file, F_OK) == 0)
            return scheduler;
        doubtful = doubtful ? doubtful : scheduler;
    }
    return doubtful;
}

/* Where cores and tasks are one thing, a job on several nodes has a process for each. */
static void count_slots_as_tasks(struct jg_allocation *allocation)
{
    if (allocation->slots > 0 && allocation->nodes > 1 && !jg_known(allocation->node_tasks)) {
        allocation->tasks = allocation->slots;
        allocation->node_tasks = allocation->node_cpus;
    }
}

void jg_scheduler_read(struct jg_allocation *allocation, struct jg_environment *environment,
                       const char *cgroup)
{
    const struct scheduler *scheduler = find_scheduler(environment);
    if (scheduler) {
        jg_text_copy(allocation->scheduler, sizeof allocation->scheduler, scheduler->name);
        JG_TAKE_TEXT(allocation->job_id, environment, scheduler->id);
        scheduler->read(allocation, environment);
        count_slots_as_tasks(allocation);
    } else if (jg_environment_text(environment, "KUBERNETES_SERVICE_HOST")) {
        strcpy(allocation->scheduler, "kubernetes");
        allocation->node_gpus = jg_environment_gpus(environment);
    }
    /* torchrun's default is the word "none". */
    const char *run_id = jg_environment_text(environment, "TORCHELASTIC_RUN_ID");
    if (!allocation->job_id[0] && run_id && strcmp(run_id, "none") != 0)
        jg_text_copy(allocation->job_id, sizeof allocation->job_id, run_id);
    JG_TAKE_TEXT(allocation->name, environment, "JOBGAUGE_JOB_ID");
    jg_launchers_read(allocation, environment, cgroup);
}
