/* Too many cores for the job's threads, or too few. */
#include "analysis/findings/rules.h"
#include "analysis/job/job.h"
#include "base/text.h"

/* At most this share of the cores was wanted, for at least this share of the time. */
#define UNUSED_BELOW 0.6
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
static jg_times when_group_is_idle(const struct jg_scene *scene)
{
    const struct jg_allocation *allocation = &scene->digest->allocation;
    if (allocation->owns_cgroup != 1 && !strstr(allocation->cpus_source, "cgroup"))
        return scene->always;
    const struct jg_track *group = jg_digest_track(scene->digest, JG_CPU_TIME, JG_CGROUP);
    return ~jg_when_at_least(scene, jg_curve_smooth(scene, group),
                             UNUSED_BELOW * allocated_cores(allocation));
}

bool jg_find_cores_unused(const struct jg_scene *scene, struct jg_finding *finding)
{
    const struct jg_allocation *allocation = &scene->digest->allocation;
    double ranks = sharers(allocation), cores = allocated_cores(allocation) / ranks;
    if (!(cores >= 2) || strcmp(allocation->cpus_source, "machine") == 0 ||
        cores <= cores_that_come_with_gpus(scene->summary) ||
        scene->digest->start.enclosing_id[0] || !jg_scene_shows_all_use(scene))
        return false;
    jg_times idle =
        jg_when_below(scene, scene->demand, UNUSED_BELOW * cores) & when_group_is_idle(scene);
    if (!jg_times_last(scene, idle, UNUSED_FOR))
        return false;

    double used = jg_mean_during(scene->cpu_time, idle);
    jg_finding_place(finding, scene, idle, 1 - used / cores);
    jg_finding_say(finding, "The job left most of its %.3g cores idle: it kept %.2f busy.", cores,
                   used);
    if (ranks > 1)
        jg_finding_testify(finding, "Its node's %g cores (%s) are for %g ranks.",
                           allocated_cores(allocation), allocation->cpus_source, ranks);
    else
        jg_finding_testify(finding, "It was given %g (%s).", cores, allocation->cpus_source);
    if (scene->summary->tree.peak_threads > 0)
        jg_finding_testify(finding, "It had %.0f thread%s at most.",
                           scene->summary->tree.peak_threads,
                           scene->summary->tree.peak_threads == 1 ? "" : "s");
    finding->suggestion = "Request fewer cores, or run more threads or workers.";
    return true;
}

bool jg_job_uses_its_cores(const struct jg_job *job)
{
    const struct jg_allocation *allocation = &job->summary.digest->allocation;
    double shares = (double)(is_of_one_rank(allocation) ? job->outer_count : job->host_count);
    return job->outer_count > 1 &&
           job->summary.tree.mean_cores >= UNUSED_BELOW * shares * allocated_cores(allocation);
}

bool jg_find_oversubscription(const struct jg_scene *scene, struct jg_finding *finding)
{
    const struct jg_allocation *allocation = &scene->digest->allocation;
    const struct jg_track *allowed = jg_scene_track(scene, JG_CPUS_ALLOWED);
    double given = jg_larger(allocated_cores(allocation), 1);
    double share = is_of_one_rank(allocation)
                       ? given
                       : jg_larger(given / jg_larger(sharers(allocation), 1), 1);
    struct jg_curve runnable = jg_curve_smooth(scene, scene->runnable);
    struct jg_curve used = jg_curve_smooth(scene, scene->cpu_time);
    jg_times crowded = 0;
    for (int i = 0; i < scene->buckets && jg_known(allocation->centicores); i++) {
        /* A rank is welcome to the cores that the others on its node leave idle. */
        double cores =
            jg_smaller(jg_smaller(jg_larger(share, used.at[i]), given), jg_track_level(allowed, i));
        if (runnable.at[i] >= jg_larger(CROWDED_RATIO * cores, cores + LEAST_SURPLUS_THREADS))
            crowded |= jg_times_at(i);
    }
    if (!jg_times_last(scene, crowded, CROWDED_FOR))
        return false;

    double threads = jg_mean_during(scene->runnable, crowded);
    double bound = jg_mean_during(allowed, crowded),
           busy = jg_mean_during(scene->cpu_time, crowded);
    bool is_bound = bound < share - 0.5;
    double cores = is_bound ? (double)(int64_t)(jg_larger(bound, 1) + 0.5) : share;
    jg_finding_place(finding, scene, crowded, 1 - cores / threads);
    jg_finding_say(finding, "%.0f busy threads competed for %.3g core%s.", threads, cores,
                   cores == 1 ? "" : "s");
    jg_finding_testify(finding, "Each ran %.0f%% of the time that it was ready to.",
                       100 * jg_smaller(busy / threads, 1));
    if (is_bound)
        jg_finding_testify(finding,
                           "Their CPU affinity confines them, though the job has %g cores.", given);
    else if (share < given)
        jg_finding_testify(finding, "The node's %g cores (%s) are for %g ranks.", given,
                           allocation->cpus_source, sharers(allocation));
    else if (strcmp(allocation->cpus_source, "machine") != 0)
        jg_finding_testify(finding, "The job was given %g (%s).", given, allocation->cpus_source);
    if (busy < cores / 2)
        jg_finding_testify(finding, "Other work took most of the cores' time.");
    finding->suggestion =
        is_bound ? "Check what binds them (taskset, --cpu-bind, OMP_PROC_BIND), or run fewer."
                 : "Lower OMP_NUM_THREADS or the number of workers, or request more cores.";
    return true;
}
