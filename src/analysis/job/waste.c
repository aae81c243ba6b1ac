#include "analysis/job/waste.h"

#include "base/units.h"

/* Memory is unused if the advice and the job's page cache together are at most this share of the
 * request, and leave this much. Less is what sites give by default, and holds nobody up. */
#define UNUSED_MEMORY_SHARE 0.25
#define LEAST_UNUSED_BYTES (4.0 * JG_GIB)

static struct jg_finding of_whole_run(const struct jg_job *job, const char *name, double used_share)
{
    return (struct jg_finding){.name = name,
                               .end_seconds = job->totals.wall_seconds,
                               .cost_percent = 100 * (1 - jg_smaller(used_share, 1))};
}

bool jg_has_reserved_memory(const struct jg_job *job)
{
    int64_t kind = job->fullest_host->limits.memory_kind;
    const struct jg_allocation *allocation = &job->lead->allocation;
    return kind == JG_LIMIT_REQUESTED ||
           (kind == JG_LIMIT_ENFORCED && allocation->owns_cgroup == 1);
}

static void find_unused_memory(struct jg_job *job)
{
    const struct jg_host *host = job->fullest_host;
    double given = host->limits.memory_bytes;
    double cache = job->lead->allocation.owns_cgroup == 1
                       ? jg_larger(host->totals.cgroup.peak_cache_bytes, 0)
                       : 0;
    double useful = job->advice.memory_bytes + cache;
    if (!jg_has_reserved_memory(job) || !(useful <= UNUSED_MEMORY_SHARE * given) ||
        given - useful < LEAST_UNUSED_BYTES)
        return;
    struct jg_finding finding =
        of_whole_run(job, "memory-unused", job->advice.memory_bytes / given);
    jg_finding_set_message(&finding, "The job was given %s of memory%s, and needs %s at most.",
                           jg_format_size(given).text,
                           job->host_count > 1 ? " on its fullest node" : "",
                           jg_format_size(job->advice.memory_bytes).text);
    jg_finding_add_evidence(&finding, "%s used %s at its peak. What it was given is from %s.",
                            job->launch_count > 1 ? "The job" : "This command",
                            jg_format_size(host->totals.tree.peak_bytes).text,
                            host->limits.memory_source);
    finding.suggestion = "Request the memory that is advised. A smaller job starts sooner, and "
                         "leaves the rest to others.";
    jg_findings_add(&job->findings, &finding);
}

static void find_unused_nodes(struct jg_job *job)
{
    double given = jg_real(job->lead->allocation.nodes), used = job->advice.used_nodes;
    if (!(used < given))
        return;
    struct jg_finding finding = of_whole_run(job, "nodes-unused", used / given);
    jg_finding_set_message(&finding,
                           "The job was given %.0f nodes, and its tracked commands ran on %.0f.",
                           given, used);
    jg_finding_add_evidence(&finding, "A command runs on the first node alone, unless a launcher "
                                      "such as srun or mpirun starts it on others.");
    finding.suggestion = "Unless another command of the script uses those nodes, request fewer, or "
                         "start the program on all of them.";
    jg_findings_add(&job->findings, &finding);
}

/* Another step may need the cores, or another rank, and a scheduler may give only whole cores. */
static bool could_have_fewer_cores(const struct jg_job *job)
{
    double threads = jg_larger(jg_real(job->lead->allocation.threads_per_core), 1);
    if (job->rank_count > 1 &&
        job->totals.tree.mean_cores >= JG_CORES_UNUSED_BELOW * job->limits.cores)
        return false;
    return !(jg_round_up(job->advice.cpus, threads) >= job->lead_host->limits.cores);
}

static void suggest(struct jg_job *job, const char *name, const char *from, const char *to)
{
    struct jg_finding *finding = jg_findings_named(&job->findings, name);
    if (finding && strcmp(finding->suggestion, from) == 0)
        finding->suggestion = to;
}

/* The rules see one recording, so they cannot know whether the request is going to change. */
static void choose_suggestion(struct jg_job *job, const char *name, bool does_change,
                              const struct jg_suggestions *either)
{
    suggest(job, name, does_change ? either->same_request : either->new_request,
            does_change ? either->new_request : either->same_request);
}

void jg_judge_waste(struct jg_job *job)
{
    const struct jg_advice *advice = &job->advice;
    jg_findings_drop(&job->findings, "memory-unused");
    jg_findings_drop(&job->findings, "nodes-unused");
    if (!advice->is_lower_bound && advice->run_seconds >= JG_SHORTEST_FINDING_SECONDS)
        find_unused_memory(job);
    if (!advice->is_lower_bound)
        find_unused_nodes(job);
    if (!could_have_fewer_cores(job))
        jg_findings_drop(&job->findings, "cores-unused");
    choose_suggestion(job, "cpu-oversubscribed", advice->cpus > job->lead_host->limits.cores,
                      &jg_oversubscribed_suggestions);
    choose_suggestion(job, "gpu-unused", advice->gpus < advice->given_gpus,
                      &jg_gpu_unused_suggestions);
}
