/* Too many cores for the job's threads, or too few: `cores-unused` and `cpu-oversubscribed`. */
#include "analysis/findings/rules.h"
#include "base/text.h"

#define UNUSED_SHARE_OF_JOB 0.85
/* A job cannot request less than one core. */
#define LEAST_CORES_TO_SPARE 2
/* So many cores come with a GPU on most clusters, and cost little beside a GPU that is in use. */
#define CORES_OF_A_GPU 8.0
#define GPU_IN_USE_PERCENT 5

/* Cores are oversubscribed by this many runnable threads each, and by this many more in all. */
#define THREADS_PER_CORE 1.75
#define LEAST_SURPLUS_THREADS 1.5
#define OVERSUBSCRIBED_SHARE_OF_JOB 0.3
/* The mean number of CPUs in the affinity mask is rounded to the nearest. */
#define HALF_A_CORE 0.5

const struct jg_suggestions jg_oversubscribed_suggestions = {
    "Request the cores that are advised, or lower OMP_NUM_THREADS or the number of workers.",
    "Lower OMP_NUM_THREADS or the number of workers to the cores that the job has."};

static bool is_of_one_rank(const struct jg_allocation *allocation)
{
    return strcmp(allocation->cpus_source, "CPU affinity") == 0 ||
           jg_text_ends(allocation->cpus_source, "_PER_TASK");
}

static double cores_that_come_with_gpus(const struct jg_summary *summary)
{
    double cores = 0;
    JG_EACH_ITEM (gpu, &summary->gpus, const struct jg_gpu_use)
        cores += gpu->util_percent >= GPU_IN_USE_PERCENT ? CORES_OF_A_GPU : 0;
    return cores;
}

/* When the job's whole cgroup left the cores idle. Another command of its script may use them. */
static jg_bucket_set when_cgroup_is_idle(const struct jg_rule_input *input)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    if (allocation->owns_cgroup != 1 && !strstr(allocation->cpus_source, "cgroup"))
        return input->whole_job;
    const struct jg_track *group = jg_digest_track(input->digest, JG_CPU_TIME, JG_CGROUP);
    return ~jg_when_at_least(input, jg_curve_smooth(input, group),
                             JG_CORES_UNUSED_BELOW * input->allocated_cores);
}

static void add_allocation_evidence(struct jg_finding *finding, const struct jg_rule_input *input,
                                    double ranks)
{
    struct jg_label cores = jg_format_allocated_cores(input->allocated_cores);
    const char *source = input->digest->allocation.cpus_source;
    if (ranks > 1)
        jg_finding_add_evidence(finding, "%.0f ranks share the node's %s (%s).", ranks, cores.text,
                                source);
    else
        jg_finding_add_evidence(finding, "The job was given %s (%s).", cores.text, source);
}

bool jg_find_cores_unused(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    double ranks = jg_ranks_sharing_cores(allocation), cores = input->allocated_cores / ranks;
    bool could_request_fewer = cores >= LEAST_CORES_TO_SPARE &&
                               strcmp(allocation->cpus_source, "machine") != 0 &&
                               cores > cores_that_come_with_gpus(input->summary);
    bool is_nested = input->digest->start.enclosing_id[0]; /* the outer job may use the cores */
    if (!could_request_fewer || is_nested || !jg_can_judge_unused(input))
        return false;
    jg_bucket_set idle = jg_when_below(input, input->cores_wanted, JG_CORES_UNUSED_BELOW * cores) &
                         when_cgroup_is_idle(input);
    if (!jg_lasts_long_enough(input, idle, UNUSED_SHARE_OF_JOB))
        return false;

    double used = jg_mean_during(input->cpu_time, idle);
    jg_finding_set_span(finding, input, idle, 1 - used / cores);
    jg_finding_set_message(finding, "The job left most of its %s idle: it kept %s busy.",
                           jg_format_allocated_cores(cores).text, jg_format_cores(used).text);
    add_allocation_evidence(finding, input, ranks);
    double threads = input->summary->totals.tree.peak_threads;
    if (threads > 0)
        jg_finding_add_evidence(finding, "The job had %.0f thread%s at most.", threads,
                                threads == 1 ? "" : "s");
    finding->suggestion = "Request fewer cores, or run more threads or workers.";
    return true;
}

bool jg_find_oversubscription(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    const struct jg_track *allowed = jg_rule_input_track(input, JG_CPUS_ALLOWED);
    double given = jg_larger(input->allocated_cores, 1);
    double share = is_of_one_rank(allocation)
                       ? given
                       : jg_larger(given / jg_larger(jg_ranks_sharing_cores(allocation), 1), 1);
    struct jg_curve runnable = jg_curve_smooth(input, input->runnable);
    struct jg_curve used = jg_curve_smooth(input, input->cpu_time);
    jg_bucket_set crowded = 0;
    for (int i = 0; i < input->buckets && jg_known(allocation->centicores); i++) {
        /* A rank is welcome to the cores that the others on its node leave idle. */
        double cores =
            jg_smaller(jg_smaller(jg_larger(share, used.at[i]), given), jg_track_level(allowed, i));
        if (runnable.at[i] >= jg_larger(THREADS_PER_CORE * cores, cores + LEAST_SURPLUS_THREADS))
            crowded |= jg_bucket_bit(i);
    }
    if (!jg_lasts_long_enough(input, crowded, OVERSUBSCRIBED_SHARE_OF_JOB))
        return false;

    double threads = jg_mean_during(input->runnable, crowded);
    double in_mask = jg_mean_during(allowed, crowded);
    double busy = jg_mean_during(input->cpu_time, crowded);
    bool is_pinned = in_mask < share - HALF_A_CORE;
    double cores = is_pinned ? (double)(int64_t)(jg_larger(in_mask, 1) + HALF_A_CORE) : share;
    jg_finding_set_span(finding, input, crowded, 1 - cores / threads);
    jg_finding_set_message(finding, "%.0f busy threads competed for %s.", threads,
                           jg_format_allocated_cores(cores).text);
    jg_finding_add_evidence(finding, "Each thread got %s of the CPU time that it wanted.",
                            jg_format_percent(100 * jg_smaller(busy / threads, 1)).text);
    if (is_pinned)
        jg_finding_add_evidence(finding,
                                "CPU affinity confines the threads, though the job has %s.",
                                jg_format_allocated_cores(given).text);
    else if (share < given)
        add_allocation_evidence(finding, input, jg_ranks_sharing_cores(allocation));
    else if (strcmp(allocation->cpus_source, "machine") != 0)
        add_allocation_evidence(finding, input, 1);
    if (jg_is_most_of(cores - busy, cores))
        jg_finding_add_evidence(finding, "Other processes took most of the time on those cores.");
    finding->suggestion =
        is_pinned
            ? "Check what pins the threads (taskset, --cpu-bind, OMP_PROC_BIND), or run fewer."
            : jg_oversubscribed_suggestions.same_request;
    return true;
}
