/* A GPU with too little to do: `gpu-starved` if it waits for the host, `gpu-unused` if it gets no
 * work at all. */
#include "analysis/findings/rules.h"

/* Levels of utilisation: the share of the time in which any kernel runs. */
#define WORKING_UTIL 0.01
#define PAUSED_BELOW 0.1
#define STARVED_BELOW 0.6

/* Of the time from the GPU's first work to its last, and of the job's time. */
#define STARVED_SHARE_OF_WORK 0.4
#define STARVED_SHARE_OF_JOB 0.25
/* The host is busy if it wants this many cores, or this many threads wait for storage. */
#define BUSY_HOST_CORES 0.7
#define BLOCKED_HOST_THREADS 0.3
#define LEAST_BURSTS 3
/* Storage is to blame if this many threads wait for it for each core in use. */
#define BLOCKED_PER_BUSY_CORE 0.5
/* A host that is busy for less of the GPU's wait is asleep, as on the network. */
#define AWAKE_SHARE 0.25
/* With this share of the cores in use, more loader workers would not help. */
#define FULL_CORES_SHARE 0.85

#define UNUSED_SHARE_OF_JOB 0.8
/* Nothing is known while the driver loads, so a GPU seen idle for this share was always idle. */
#define SEEN_IDLE_SHARE 0.5
/* Less idle time before the GPU's first work and after its last may be the job's start and end. */
#define LEAST_IDLE_SECONDS 10.0

/* Counts other jobs' work too: a GPU that they keep busy is not starved. */
static const struct jg_track *device_util(const struct jg_rule_input *input)
{
    const struct jg_track *util = jg_rule_input_track(input, JG_GPU_UTIL);
    return isnan(util->high) ? jg_rule_input_track(input, JG_GPU_JOB_UTIL) : util;
}

/* A rank may see all GPUs of its node and use one, so for a rank the device's figure counts. */
static const struct jg_track *job_util(const struct jg_rule_input *input)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    bool has_peers =
        allocation->ranks > 1 || allocation->name[0] || input->digest->start.enclosing_id[0];
    return has_peers ? device_util(input) : jg_rule_input_track(input, JG_GPU_JOB_UTIL);
}

/* Whether the GPU goes from idle to busy again and again, unlike one with a light, even load. */
static bool works_in_bursts(const struct jg_rule_input *input, const struct jg_track *util)
{
    int bursts = 0;
    bool was_idle = false;
    for (int i = 0; i < input->buckets; i++) {
        bool is_idle = jg_track_low(util, i) < PAUSED_BELOW,
             is_busy = jg_track_high(util, i) >= STARVED_BELOW;
        bursts += is_busy && was_idle;
        was_idle = is_idle || (was_idle && !is_busy);
    }
    return bursts >= LEAST_BURSTS;
}

bool jg_find_gpu_starved(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *util = device_util(input);
    jg_bucket_set work = jg_buckets_fill_gaps(jg_when_at_least(
        input, jg_curve_of(jg_rule_input_track(input, JG_GPU_JOB_UTIL)), WORKING_UTIL));
    jg_bucket_set host_is_busy =
        jg_when_at_least(input, input->cores_wanted, BUSY_HOST_CORES) |
        jg_when_at_least(input, jg_curve_smooth(input, input->blocked), BLOCKED_HOST_THREADS);
    /* A loader that waits for the network is asleep, so only the GPU's pauses show it. */
    jg_bucket_set starved = work &
                            jg_when_below(input, jg_curve_smooth(input, util), STARVED_BELOW) &
                            (works_in_bursts(input, util) ? input->whole_job : host_is_busy);
    if (jg_gpu_was_unused(input->gpu) ||
        !jg_lasts_long_enough(input, starved, STARVED_SHARE_OF_JOB) ||
        jg_buckets_share(input, starved) < STARVED_SHARE_OF_WORK * jg_buckets_share(input, work))
        return false;

    double used = jg_mean_during(input->cpu_time, starved),
           blocked = jg_mean_during(input->blocked, starved);
    double cores =
        input->allocated_cores / jg_larger(jg_real(input->digest->allocation.local_ranks), 1);
    bool is_storage = blocked >= jg_larger(BLOCKED_HOST_THREADS, BLOCKED_PER_BUSY_CORE * used);
    bool is_asleep = jg_buckets_seconds(input, starved & host_is_busy) <
                     AWAKE_SHARE * jg_buckets_seconds(input, starved);
    bool is_full =
        jg_larger(used, jg_mean_during(input->runnable, starved)) >= FULL_CORES_SHARE * cores;
    jg_finding_set_span(finding, input, starved, 1 - jg_mean_during(util, starved));
    jg_finding_set_message(
        finding, "%s waited %s of the time while %s: the input pipeline is the likely limit.",
        input->device, jg_format_percent(finding->cost_percent).text,
        is_storage  ? "the job waited for storage"
        : is_asleep ? "the job mostly slept"
        : is_full   ? "the CPUs were full"
                    : "the CPU worked");
    jg_finding_add_evidence(
        finding, "In that stretch the GPU was %s busy, and the job used %s of %s.",
        jg_format_percent(100 * jg_mean_during(util, starved)).text, jg_format_cores(used).text,
        jg_format_allocated_cores(jg_larger(cores, used)).text);
    if (is_storage)
        jg_finding_add_evidence(finding, "On average %.2f threads waited for storage.", blocked);
    finding->suggestion =
        is_storage ? "Copy the data to a local disk, or read further ahead with more workers."
        : is_asleep
            ? "Find what the job waits for, such as the network, and fetch ahead in more workers."
        : is_full
            ? "Request more cores for more loader workers, or prepare the data beforehand."
            : "Add loader workers (num_workers), since cores are free, or use larger batches.";
    return true;
}

const struct jg_suggestions jg_gpu_unused_suggestions = {
    "Request fewer GPUs, or check that the model and data are moved to this GPU.",
    "Check that the model and data are moved to this GPU. If nothing is meant to run there, take "
    "it out of the program and the request."};

bool jg_find_gpu_unused(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_gpu_use *gpu = input->gpu;
    struct jg_curve util = jg_curve_of(job_util(input));
    jg_bucket_set work = jg_buckets_fill_gaps(jg_when_at_least(input, util, WORKING_UTIL));
    jg_bucket_set idle = jg_when_below(input, util, WORKING_UTIL) & ~work;
    if (!work && jg_buckets_share(input, idle) >= SEEN_IDLE_SHARE)
        idle = input->whole_job;
    if (!jg_can_judge_unused(input) || !jg_lasts_long_enough(input, idle, UNUSED_SHARE_OF_JOB) ||
        (work && jg_buckets_seconds(input, idle) < LEAST_IDLE_SECONDS))
        return false;

    bool holds_memory = !gpu->memory_is_device_wide && gpu->peak_bytes > 0;
    jg_finding_set_span(finding, input, idle, 1);
    if (work) {
        jg_finding_set_message(finding, "%s was allocated for %s, and all its work fell within %s.",
                               input->device, jg_format_duration(input->seconds).text,
                               jg_format_duration(jg_buckets_seconds(input, work)).text);
        jg_finding_add_evidence(finding, "The GPU was idle before and after, for %s of the job.",
                                jg_format_percent(finding->cost_percent).text);
        finding->suggestion = "Move the steps that need no GPU into a job of their own.";
        return true;
    }
    jg_finding_set_message(finding, "%s was allocated and not used.", input->device);
    if (holds_memory)
        jg_finding_add_evidence(
            finding, "The job held %s on it, and kept it busy under %s of the time.",
            jg_format_size(gpu->peak_bytes).text, jg_format_percent(100 * WORKING_UTIL).text);
    else
        jg_finding_add_evidence(finding, "The driver showed no work of the job on this %s.",
                                gpu->record.name[0] ? gpu->record.name : "GPU");
    finding->suggestion = jg_gpu_unused_suggestions.new_request;
    return true;
}
