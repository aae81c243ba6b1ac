/* Too many cores for the job's threads, or too few. */
#include "analysis/findings/rules.h"
#include "base/text.h"

/* For at least this share of the time. */
#define UNUSED_FOR 0.85
/* So many come with a GPU on most clusters, and cost little beside it. */
#define CORES_OF_A_GPU 8.0

#define CROWDED_RATIO 1.75
#define LEAST_SURPLUS_THREADS 1.5
#define CROWDED_FOR 0.3

static double allocated_cores(const struct jg_allocation *allocation)
{
    return jg_real(allocation->centicores) / 100;
}

static bool is_of_one_rank(const struct jg_allocation *allocation)
{
    return strcmp(allocation->cpus_source, "CPU affinity") == 0 ||
           jg_text_ends(allocation->cpus_source, "_PER_TASK");
}

/* How many ranks share the allocation's cores; NAN if there may be others. */
static double sharers(const struct jg_allocation *allocation)
{
    if (jg_text_ends(allocation->cpus_source, "_PER_TASK") &&
        allocation->local_ranks <= jg_or(allocation->local_tasks, 1))
        return 1;
    if (allocation->local_ranks >= 1)
        return jg_real(allocation->local_ranks);
    return allocation->ranks > 1 ? NAN : 1;
}

static double cores_that_come_with_gpus(const struct jg_summary *summary)
{
    double cores = 0;
    JG_EACH_ITEM (gpu, &summary->gpus, const struct jg_gpu_use)
        cores += gpu->util_percent >= 5 ? CORES_OF_A_GPU : 0;
    return cores;
}

/* When nothing else in the job's own cgroup, such as another command of its script, used them. */
static jg_times when_group_is_idle(const struct jg_rule_input *input)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    if (allocation->owns_cgroup != 1 && !strstr(allocation->cpus_source, "cgroup"))
        return input->always;
    const struct jg_track *group = jg_digest_track(input->digest, JG_CPU_TIME, JG_CGROUP);
    return ~jg_when_at_least(input, jg_curve_smooth(input, group),
                             JG_CORES_UNUSED_BELOW * allocated_cores(allocation));
}

bool jg_find_cores_unused(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    double ranks = sharers(allocation), cores = allocated_cores(allocation) / ranks;
    if (!(cores >= 2) || strcmp(allocation->cpus_source, "machine") == 0 ||
        cores <= cores_that_come_with_gpus(input->summary) ||
        input->digest->start.enclosing_id[0] || !jg_rule_input_shows_all_use(input))
        return false;
    jg_times idle = jg_when_below(input, input->demand, JG_CORES_UNUSED_BELOW * cores) &
                    when_group_is_idle(input);
    if (!jg_times_last(input, idle, UNUSED_FOR))
        return false;

    double used = jg_mean_during(input->cpu_time, idle);
    jg_finding_set_span(finding, input, idle, 1 - used / cores);
    jg_finding_set_message(finding, "The job left most of its %.3g cores idle: it kept %.2f busy.",
                           cores, used);
    if (ranks > 1)
        jg_finding_add_evidence(finding, "Its node's %g cores (%s) are for %g ranks.",
                                allocated_cores(allocation), allocation->cpus_source, ranks);
    else
        jg_finding_add_evidence(finding, "It was given %g (%s).", cores, allocation->cpus_source);
    if (input->summary->totals.tree.peak_threads > 0)
        jg_finding_add_evidence(finding, "It had %.0f thread%s at most.",
                                input->summary->totals.tree.peak_threads,
                                input->summary->totals.tree.peak_threads == 1 ? "" : "s");
    finding->suggestion = "Request fewer cores, or run more threads or workers.";
    return true;
}

bool jg_find_oversubscription(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    const struct jg_track *allowed = jg_rule_input_track(input, JG_CPUS_ALLOWED);
    double given = jg_larger(allocated_cores(allocation), 1);
    double share = is_of_one_rank(allocation)
                       ? given
                       : jg_larger(given / jg_larger(sharers(allocation), 1), 1);
    struct jg_curve runnable = jg_curve_smooth(input, input->runnable);
    struct jg_curve used = jg_curve_smooth(input, input->cpu_time);
    jg_times crowded = 0;
    for (int i = 0; i < input->buckets && jg_known(allocation->centicores); i++) {
        /* A rank is welcome to the cores that the others on its node leave idle. */
        double cores =
            jg_smaller(jg_smaller(jg_larger(share, used.at[i]), given), jg_track_level(allowed, i));
        if (runnable.at[i] >= jg_larger(CROWDED_RATIO * cores, cores + LEAST_SURPLUS_THREADS))
            crowded |= jg_times_at(i);
    }
    if (!jg_times_last(input, crowded, CROWDED_FOR))
        return false;

    double threads = jg_mean_during(input->runnable, crowded);
    double bound = jg_mean_during(allowed, crowded),
           busy = jg_mean_during(input->cpu_time, crowded);
    bool is_bound = bound < share - 0.5;
    double cores = is_bound ? (double)(int64_t)(jg_larger(bound, 1) + 0.5) : share;
    jg_finding_set_span(finding, input, crowded, 1 - cores / threads);
    jg_finding_set_message(finding, "%.0f busy threads competed for %.3g core%s.", threads, cores,
                           cores == 1 ? "" : "s");
    jg_finding_add_evidence(finding, "Each ran %.0f%% of the time that it was ready to.",
                            100 * jg_smaller(busy / threads, 1));
    if (is_bound)
        jg_finding_add_evidence(
            finding, "Their CPU affinity confines them, though the job has %g cores.", given);
    else if (share < given)
        jg_finding_add_evidence(finding, "The node's %g cores (%s) are for %g ranks.", given,
                                allocation->cpus_source, sharers(allocation));
    else if (strcmp(allocation->cpus_source, "machine") != 0)
        jg_finding_add_evidence(finding, "The job was given %g (%s).", given,
                                allocation->cpus_source);
    if (busy < cores / 2)
        jg_finding_add_evidence(finding, "Other work took most of the cores' time.");
    finding->suggestion =
        is_bound ? "Check what binds them (taskset, --cpu-bind, OMP_PROC_BIND), or run fewer."
                 : "Lower OMP_NUM_THREADS or the number of workers, or request more cores.";
    return true;
}
