#include "collect/allocation/launchers.h"

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"

struct launch {
    int64_t rank, ranks, local_rank, local_ranks;
    char name[sizeof((struct jg_allocation *)0)->launch];
};

static const struct launch no_launch = {JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN, ""};

/* Each is a list of variables, of which the first that is set counts. */
struct launcher {
    const char *rank, *ranks, *local_rank, *local_ranks;
    const char *name; /* one variable, or "" */
};

static const struct launcher torchrun = {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE",
                                         "MASTER_PORT"};
static const struct launcher hydra = {"PMI_RANK PMI_ID", "PMI_SIZE", "MPI_LOCALRANKID",
                                      "MPI_LOCALNRANKS", "PALS_APID"};
static const struct launcher mpi_launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE", ""},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_RANK",
     "JSM_NAMESPACE_LOCAL_SIZE", "PMIX_NAMESPACE"},
};
static const struct launcher flux = {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", "",
                                     "FLUX_JOB_ID"};
static const struct launcher srun = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS SLURM_NTASKS",
                                     "SLURM_LOCALID", "", "SLURM_STEP_ID"};
/* Cray's PALS, and any other that speaks PMI. srun and Flux set some of these too. */
static const struct launcher pmi = {"PMI_RANK PALS_RANKID", "PMI_SIZE",
                                    "PALS_LOCAL_RANKID PMI_LOCAL_RANK",
                                    "PALS_LOCAL_SIZE PMI_LOCAL_SIZE MPI_LOCALNRANKS", "PALS_APID"};
static const struct launcher condor = {"_CONDOR_PROCNO", "_CONDOR_NPROCS", "", "", ""};

static struct launch read_launch(const struct launcher *launcher,
                                 struct jg_environment *environment)
{
    struct launch launch = no_launch;
    launch.rank = jg_environment_count(environment, launcher->rank);
    if (!jg_known(launch.rank))
        return launch;
    launch.ranks = jg_environment_count(environment, launcher->ranks);
    launch.local_rank = jg_environment_count(environment, launcher->local_rank);
    launch.local_ranks = jg_environment_count(environment, launcher->local_ranks);
    const char *name = *launcher->name ? jg_environment_text(environment, launcher->name) : NULL;
    /* Open MPI 5's is prterun-HOST-PID@1, so it is the end that tells two apart. */
    if (name)
        jg_text_copy(launch.name, sizeof launch.name,
                     name + jg_max((int64_t)strlen(name) + 1 - (int64_t)sizeof launch.name, 0));
    return launch;
}

/* Hydra has no variable for it. But each node's proxy is told the port of its mpiexec. */
static void name_hydra_launch(struct launch *launch, const struct jg_environment *environment)
{
    int proxy = jg_environment_find_ancestor(environment, "hydra_pmi_proxy");
    JG_AUTO_BUFFER words = {0};
    if (!proxy || jg_read_path(&words, "%s/proc/%d/cmdline", jg_sysroot(), proxy) < 0)
        return;
    if (launch->local_ranks == launch->ranks) /* Intel's proxy has other options */
        snprintf(launch->name, sizeof launch->name, "hydra:%d", proxy);
    const char *previous = "";
    JG_EACH_STRING (word, &words) {
        if (strcmp(previous, "--control-port") == 0 && strchr(word, ':'))
            snprintf(launch->name, sizeof launch->name, "hydra%.16s", strrchr(word, ':'));
        previous = word;
    }
}

static struct launch read_mpi(struct jg_environment *environment)
{
    struct launch launch = no_launch;
    for (size_t i = 0; i < JG_COUNT(mpi_launchers) && !jg_known(launch.rank); i++)
        launch = read_launch(&mpi_launchers[i], environment);
    if (!jg_known(launch.rank) && jg_environment_text(environment, hydra.local_rank))
        launch = read_launch(&hydra, environment);
    if (jg_known(launch.rank) && !launch.name[0])
        name_hydra_launch(&launch, environment);
    return launch;
}

/* Slurm gives a script or an interactive shell the variables of rank 0, though it launches nothing.
 * A script that a task submitted even has that task's step id, but not its cgroup. */
static bool is_slurm_script(const struct jg_environment *environment, const char *cgroup)
{
    const char *step = jg_environment_text(environment, "SLURM_STEP_ID");
    if (strstr(cgroup, "/step_batch"))
        return true;
    if (step)
        return !jg_names_slurm_launch(step);
    return jg_environment_text(environment, "SLURM_TASKS_PER_NODE") &&
           !jg_environment_text(environment, "SLURM_STEP_TASKS_PER_NODE");
}

/* Flux does not say how many tasks are on this node. By default it spreads them evenly. */
static struct launch read_flux(struct jg_environment *environment)
{
    struct launch launch = read_launch(&flux, environment);
    int64_t nodes = jg_environment_count(environment, "FLUX_JOB_NNODES");
    if (launch.ranks > 0 && nodes > 0)
        launch.local_ranks = (launch.ranks + nodes - 1) / nodes;
    return launch;
}

/* Whether mpirun or jsrun started the Flux that runs this job, and not this job. */
static bool is_mpi_around_flux(const struct jg_environment *environment, const struct launch *task)
{
    struct jg_environment broker;
    char pid[16];
    snprintf(pid, sizeof pid, "%d", jg_environment_find_ancestor(environment, "flux-broker"));
    jg_environment_open(&broker, pid);
    bool is_around = broker.variables.size > 0 ? jg_known(read_mpi(&broker).rank) : task->ranks > 1;
    jg_environment_close(&broker);
    return is_around;
}

/* mpirun starts its daemons with srun, one on each node. That step's counts are not the job's. */
static bool is_step_of_daemons(const struct jg_allocation *allocation,
                               const struct jg_environment *environment,
                               const struct launch *launch)
{
    static const char *const daemons[] = {"hydra_", "orted", "prted"};
    if (allocation->local_tasks != 1 || launch->local_ranks < 1)
        return false;
    bool has_daemon = false;
    for (size_t i = 0; i < JG_COUNT(daemons) && !has_daemon; i++)
        has_daemon = jg_environment_find_ancestor(environment, daemons[i]) > 0;
    return launch->local_ranks < launch->ranks ||
           (has_daemon && !jg_environment_find_ancestor(environment, "mpi"));
}

/* Hydra hands the script's own counts on to its ranks, and Open MPI its daemons'. */
static void forget_step(struct jg_allocation *allocation, struct jg_environment *environment,
                        const struct launch *launch)
{
    if (!jg_known(allocation->local_tasks))
        return;
    allocation->local_ranks = allocation->local_tasks = JG_UNKNOWN;
    int64_t nodes = jg_max(allocation->nodes, 1);
    if (allocation->tasks <= jg_environment_count(environment, "SLURM_STEP_NUM_TASKS") &&
        launch->local_ranks > 0) {
        allocation->tasks = launch->ranks;
        allocation->node_tasks = launch->local_ranks;
    } else if (allocation->tasks > 0) {
        allocation->node_tasks = (allocation->tasks + nodes - 1) / nodes;
    }
}

/* The innermost launcher, since each inherits the variables of those around it. */
static struct launch read_tasks(struct jg_allocation *allocation,
                                struct jg_environment *environment, const char *cgroup)
{
    struct launch launch = read_mpi(environment);
    if (strcmp(allocation->scheduler, "flux") == 0) {
        struct launch task = read_flux(environment);
        return jg_known(launch.rank) && !is_mpi_around_flux(environment, &task) ? launch : task;
    }
    bool is_script = is_slurm_script(environment, cgroup);
    if (is_script)
        allocation->step_id = JG_UNKNOWN;
    if (is_script || is_step_of_daemons(allocation, environment, &launch))
        forget_step(allocation, environment, &launch);
    if (jg_known(launch.rank))
        return launch;
    if (strcmp(allocation->scheduler, "htcondor") == 0) {
        launch = read_launch(&condor, environment);
        launch.local_ranks = launch.ranks > 1 ? 1 : JG_UNKNOWN; /* each has a slot of its own */
        return launch.ranks > 1 ? launch : no_launch;
    }
    if (!is_script)
        launch = read_launch(&srun, environment);
    if (!jg_known(launch.rank))
        return read_launch(&pmi, environment);
    launch.local_ranks = allocation->local_ranks;
    return launch;
}

static void add_to_name(struct launch *launch, const char *part, size_t length)
{
    size_t used = strlen(launch->name);
    if (length > 0)
        snprintf(launch->name + used, sizeof launch->name - used, ":%.*s", (int)length, part);
}

/* Many launches use the same port. Each of these additions is the same on all nodes. */
static void name_torchrun_launch(struct launch *launch, const struct launch *outer,
                                 const struct jg_environment *environment)
{
    const char *errors = jg_environment_text(environment, "TORCHELASTIC_ERROR_FILE");
    const char *attempt = errors ? strstr(errors, "/attempt_") : NULL;
    const char *run_id = jg_environment_text(environment, "TORCHELASTIC_RUN_ID");
    enum {
        RANDOM_LETTERS = 8 /* that end the name of an agent's folder */
    };
    if (launch->local_ranks == launch->ranks && attempt && attempt - errors > RANDOM_LETTERS)
        add_to_name(launch, attempt - RANDOM_LETTERS, RANDOM_LETTERS);
    else if (launch->local_ranks > 0 && outer->ranks == launch->ranks / launch->local_ranks)
        add_to_name(launch, outer->name, strlen(outer->name));
    else if (run_id && strcmp(run_id, "none") != 0 && launch->local_ranks != launch->ranks)
        add_to_name(launch, run_id, strlen(run_id));
}

void jg_launchers_read(struct jg_allocation *allocation, struct jg_environment *environment,
                       const char *cgroup)
{
    struct launch launch = read_tasks(allocation, environment, cgroup);
    bool is_task = jg_known(launch.rank);
    struct launch worker = read_launch(&torchrun, environment);
    /* Scripts copy RANK from their launcher, often once for all ranks, before they launch. */
    bool is_copy = is_task && launch.ranks > 1 &&
                   jg_or(worker.ranks, launch.ranks) == launch.ranks &&
                   !jg_environment_text(environment, "TORCHELASTIC_RUN_ID");
    if (jg_known(worker.rank) && !is_copy) {
        name_torchrun_launch(&worker, &launch, environment);
        worker.local_ranks = jg_or(worker.local_ranks, allocation->local_ranks);
        launch = worker;
    } else if (is_task && (launch.name[0] || jg_known(launch.local_ranks))) {
        allocation->ranks_are_tasks = 1;
    }
    allocation->rank = launch.rank;
    allocation->ranks = launch.ranks;
    allocation->local_rank = launch.local_rank;
    allocation->local_ranks = launch.local_ranks;
    memcpy(allocation->launch, launch.name, sizeof launch.name);
}

struct jg_process_rank jg_process_rank_read(int pid)
{
    struct jg_environment environment = {.foreign = true};
    snprintf(environment.process, sizeof environment.process, "%d", pid);
    jg_read_path(&environment.variables, "/proc/%d/environ", pid);
    struct jg_allocation own;
    jg_fields_reset(jg_allocation_fields, &own);
    if (jg_environment_text(&environment, "SLURM_JOB_ID"))
        jg_text_copy(own.scheduler, sizeof own.scheduler, "slurm");
    jg_launchers_read(&own, &environment, "");
    struct jg_process_rank rank = {JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN, false};
    struct launch local = {.rank = jg_environment_count(&environment, torchrun.local_rank),
                           .ranks = jg_environment_count(&environment, torchrun.ranks)};
    if (jg_allocation_has_other_ranks(&own))
        rank = (struct jg_process_rank){own.rank, own.ranks, own.local_ranks, false};
    else if (local.rank > 0 && local.ranks > local.rank &&
             jg_environment_count(&environment, "NODE_RANK") <= 0)
        rank = (struct jg_process_rank){local.rank, local.ranks, JG_UNKNOWN, true};
    jg_environment_close(&environment);
    return rank;
}
