#include "analysis/job/advise_tasks.h"

#include "analysis/job/advise_memory.h"
#include "base/text.h"

/* Added to a quota that throttled the job, so that rounding up gives the next whole core. */
#define CENTICORE 0.01
/* A pool of one worker for each core has a thread or two more, however many cores it gets. So only
 * a job that wants this many times its cores is advised more. */
#define LEAST_RAISE 1.5
/* Libraries start a thread for each of the machine's cores. A job that wants about all of those is
 * advised no more than twice what it had. */
#define WHOLE_MACHINE_SHARE 0.9
#define MOST_RAISE_TO_WHOLE_MACHINE 2.0

/* Ranks that draw on the same tasks: those of one srun, or all that the script started itself. */
struct share {
    const struct jg_allocation *allocation;
    double ranks;
    double cores;      /* that they want together */
    double rank_cores; /* that the busiest wants */
    double own_cpus;   /* where each rank has its own, those of all; else NAN */
    double quota_cores;
    bool are_tasks; /* of an MPI launcher, which starts one for each of a scheduler's tasks */
};

static bool is_srun(const struct jg_allocation *allocation)
{
    return jg_known(allocation->local_tasks);
}

static double whole_cores(double cores)
{
    return jg_round_up(jg_larger(cores, 1), 1);
}

/* A launcher's ranks each need whole cores, whereas workers and commands can share one. */
static void add_step(struct share *share, struct jg_rank_set step)
{
    const struct jg_allocation *allocation = &step.ranks[0]->allocation;
    double most = NAN, sum = NAN, known = 0;
    for (size_t i = 0; i < step.count; i++) {
        const struct jg_need *need = &step.ranks[i]->need;
        if (isnan(need->cores))
            continue;
        double cores =
            jg_allocation_has_other_ranks(allocation) ? whole_cores(need->cores) : need->cores;
        most = jg_larger(most, cores);
        sum = jg_sum(sum, cores);
        known++;
        share->quota_cores = jg_larger(share->quota_cores, need->quota_cores);
    }
    double ranks = jg_larger(jg_real(allocation->local_ranks), known);
    if (known > 0 && ranks > known)
        sum += (ranks - known) * whole_cores(most);
    share->allocation = allocation;
    share->ranks += ranks;
    share->cores = jg_sum(share->cores, sum);
    share->rank_cores = jg_larger(share->rank_cores, most);
    share->are_tasks |= allocation->ranks_are_tasks == 1;
    if (strcmp(allocation->cpus_source, "CPU affinity") == 0 ||
        jg_text_ends(allocation->cpus_source, "_PER_TASK"))
        share->own_cpus = jg_sum(share->own_cpus, ranks * jg_real(allocation->centicores) / 100);
}

/* Slurm fills the node with tasks for a script that asked for no number of them. */
static bool has_implied_tasks(const struct jg_allocation *allocation)
{
    return strcmp(allocation->scheduler, "slurm") == 0 && !is_srun(allocation) &&
           !jg_known(allocation->tasks) && allocation->node_tasks > 1;
}

static double tasks_of(const struct share *share)
{
    const struct jg_allocation *allocation = share->allocation;
    if (has_implied_tasks(allocation))
        return 1;
    int64_t tasks = jg_or(allocation->local_tasks, allocation->node_tasks);
    return tasks >= 1 ? (double)tasks : share->are_tasks ? share->ranks : 1;
}

/* The cores that the ranks waited for, unless those were threads that more cores would not help. */
static double worth_having(const struct share *share, double had, double host_cpus)
{
    double wanted = whole_cores(share->cores);
    bool is_whole_machine =
        wanted >= WHOLE_MACHINE_SHARE * host_cpus && wanted > MOST_RAISE_TO_WHOLE_MACHINE * had;
    if (wanted > had && (wanted < LEAST_RAISE * had || wanted > host_cpus || is_whole_machine))
        wanted = whole_cores(jg_larger(
            had, share->are_tasks || share->allocation->local_ranks > 1 ? share->ranks : 1));
    return jg_larger(wanted, jg_round_up(share->quota_cores + CENTICORE, 1));
}

/* How many times its --mem-per-cpu the step was given. Slurm counts both threads of a core, and all
 * the CPUs of a node that is not shared. */
static double cpus_for_memory(const struct jg_allocation *allocation, double requested, double had)
{
    if (allocation->memory_unit != JG_PER_CPU || allocation->memory_kind != JG_LIMIT_ENFORCED ||
        allocation->unit_memory_bytes <= 0)
        return requested;
    return jg_larger(
        jg_smaller(jg_real(allocation->memory_bytes / allocation->unit_memory_bytes), had),
        requested);
}

static struct jg_advice advise_share(const struct share *share, double host_cpus)
{
    const struct jg_allocation *allocation = share->allocation;
    double had = isnan(share->own_cpus) ? jg_real(allocation->centicores) / 100 : share->own_cpus;
    double tasks = tasks_of(share), wanted = worth_having(share, had, host_cpus);
    double task_cpus_now =
        allocation->cpus_unit == JG_PER_TASK ? jg_larger(jg_real(allocation->unit_cpus), 1) : 1;
    struct jg_advice advice = jg_advice_unknown();
    if (isnan(share->cores))
        return advice;
    advice.tasks = tasks;
    advice.task_cpus = whole_cores(wanted / tasks);
    if (wanted >= share->cores && share->ranks >= tasks && tasks > 1)
        advice.task_cpus = jg_larger(advice.task_cpus, whole_cores(share->rank_cores));

    /* More CPUs for each task would multiply what the job asks for, where it had enough. */
    bool had_spare =
        (is_srun(allocation) && jg_known(allocation->node_cpus) && had > tasks * task_cpus_now) ||
        has_implied_tasks(allocation);
    double memory_cpus = cpus_for_memory(allocation, tasks * task_cpus_now, had);
    if (had_spare && wanted <= had &&
        (advice.task_cpus > task_cpus_now || has_implied_tasks(allocation)))
        advice.task_cpus = task_cpus_now;
    advice.cpus = jg_larger(advice.task_cpus * tasks, wanted);
    advice.borrows_cpus = is_srun(allocation) && had_spare &&
                          jg_larger(wanted, memory_cpus) > advice.task_cpus * tasks;
    advice.memory_cpus = memory_cpus;
    return advice;
}

void jg_advise_tasks(struct jg_advice *advice, struct jg_rank_set set)
{
    const struct share none = {
        .cores = NAN, .rank_cores = NAN, .own_cpus = NAN, .quota_cores = NAN};
    double host_cpus = jg_real(set.ranks[0]->host_cpus), srun_tasks = NAN, srun_cpus = NAN;
    struct share script = none;
    while (set.count > 0) {
        struct jg_rank_set step = jg_rank_set_take(&set, jg_ranks_by_step);
        struct share own = none;
        add_step(is_srun(&step.ranks[0]->allocation) ? &own : &script, step);
        if (!own.allocation)
            continue;
        struct jg_advice of_step = advise_share(&own, host_cpus);
        jg_divide_memory(&of_step, jg_advise_memory_of_step(step));
        of_step.tasks = srun_tasks = jg_sum(srun_tasks, of_step.tasks);
        of_step.memory_cpus = srun_cpus = jg_sum(srun_cpus, of_step.memory_cpus);
        jg_advice_cover(advice, &of_step);
    }
    /* The script's own commands run within the whole allocation, beside its steps. */
    if (script.allocation) {
        struct jg_advice of_script = advise_share(&script, host_cpus);
        jg_advice_cover(advice, &of_script);
    }
}

void jg_divide_memory(struct jg_advice *advice, double bytes)
{
    advice->task_bytes = jg_larger(advice->task_bytes, bytes / advice->tasks);
    advice->cpu_bytes = jg_larger(advice->cpu_bytes, bytes / advice->memory_cpus);
}
