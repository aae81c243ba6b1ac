/* A GPU with too little to do: it waits for the host, or gets no work at all. */
#include "analysis/findings/rules.h"
#include "base/units.h"

/* Shares of the time with any kernel running. */
#define AT_WORK 0.01
#define PAUSED_BELOW 0.1
#define STARVED_BELOW 0.6

/* Of the time from its first work to its last, and of the job's. */
#define STARVED_FOR_OF_WORK 0.4
#define STARVED_FOR 0.25
#define BUSY_HOST_CORES 0.7
#define BLOCKED_HOST_THREADS 0.3
#define LEAST_BURSTS 3

#define UNUSED_FOR 0.8
/* Before its first work and after its last, so much may be the job's start and end. */
#define LEAST_IDLE_SECONDS 10.0

/* Counts the work of others too, since a GPU that they keep busy lacks none. */
static const struct jg_track *device_util(const struct jg_rule_input *input)
{
    const struct jg_track *util = jg_rule_input_track(input, JG_GPU_UTIL);
    return isnan(util->high) ? jg_rule_input_track(input, JG_GPU_JOB_UTIL) : util;
}

/* Each rank may see all GPUs of its node, and leave all but one to the others. */
static const struct jg_track *job_util(const struct jg_rule_input *input)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    bool has_peers =
        allocation->ranks > 1 || allocation->name[0] || input->digest->start.enclosing_id[0];
    return has_peers ? device_util(input) : jg_rule_input_track(input, JG_GPU_JOB_UTIL);
}

/* Whether it goes from idle to busy again and again, unlike one with a light and even load. */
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
    jg_times work = jg_times_hull(
        jg_when_at_least(input, jg_curve_of(jg_rule_input_track(input, JG_GPU_JOB_UTIL)), AT_WORK));
    jg_times host_is_busy =
        jg_when_at_least(input, input->demand, BUSY_HOST_CORES) |
        jg_when_at_least(input, jg_curve_smooth(input, input->blocked), BLOCKED_HOST_THREADS);
    /* A loader that waits for the network is asleep, so only the GPU's pauses show it. */
    jg_times starved = work & jg_when_below(input, jg_curve_smooth(input, util), STARVED_BELOW) &
                       (works_in_bursts(input, util) ? input->always : host_is_busy);
    if (jg_gpu_was_unused(input->gpu) || !jg_times_last(input, starved, STARVED_FOR) ||
        jg_times_share(input, starved) < STARVED_FOR_OF_WORK * jg_times_share(input, work))
        return false;

    double used = jg_mean_during(input->cpu_time, starved),
           blocked = jg_mean_during(input->blocked, starved);
    double cores = jg_real(input->digest->allocation.centicores) / 100 /
                   jg_larger(jg_real(input->digest->allocation.local_ranks), 1);
    bool is_storage = blocked >= jg_larger(BLOCKED_HOST_THREADS, used / 2);
    bool is_asleep =
        jg_times_seconds(input, starved & host_is_busy) < jg_times_seconds(input, starved) / 4;
    bool is_full = jg_larger(used, jg_mean_during(input->runnable, starved)) >= 0.85 * cores;
    jg_finding_set_span(finding, input, starved, 1 - jg_mean_during(util, starved));
    jg_finding_set_message(
        finding, "%s waited %.0f%% of the time while %s: the input pipeline is the likely limit.",
        input->device, finding->cost_percent,
        is_storage  ? "the job waited for storage"
        : is_asleep ? "the job mostly slept"
        : is_full   ? "the CPUs were full"
                    : "the CPU worked");
    jg_finding_add_evidence(
        finding, "It was busy %.0f%% of that time, and the job kept %.2f of %.3g cores busy.",
        100 * jg_mean_during(util, starved), used, jg_larger(cores, used));
    if (is_storage)
        jg_finding_add_evidence(finding, "On average %.2f threads waited for storage.", blocked);
    finding->suggestion =
        is_storage ? "Copy the data to a local disk, or read further ahead with more workers."
        : is_asleep
            ? "Find what it waits for, such as the network, and fetch ahead in more workers."
        : is_full
            ? "Request more cores for more loader workers, or prepare the data beforehand."
            : "Add loader workers (num_workers), since cores are free, or use larger batches.";
    return true;
}

bool jg_find_gpu_unused(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_gpu_use *gpu = input->gpu;
    struct jg_curve util = jg_curve_of(job_util(input));
    jg_times work = jg_times_hull(jg_when_at_least(input, util, AT_WORK));
    jg_times idle = jg_when_below(input, util, AT_WORK) & ~work;
    /* Loading the driver takes a moment, in which nothing is known. */
    if (!work && jg_times_share(input, idle) >= 0.5)
        idle = input->always;
    if (!jg_rule_input_shows_all_use(input) || !jg_times_last(input, idle, UNUSED_FOR) ||
        (work && jg_times_seconds(input, idle) < LEAST_IDLE_SECONDS))
        return false;

    bool holds_memory = !gpu->memory_is_the_devices && gpu->peak_bytes > 0;
    jg_finding_set_span(finding, input, idle, 1);
    if (work) {
        jg_finding_set_message(finding, "%s was allocated for %s, and all its work fell within %s.",
                               input->device, jg_format_duration(input->seconds).text,
                               jg_format_duration(jg_times_seconds(input, work)).text);
        jg_finding_add_evidence(finding, "It was idle before and after: %.0f%% of the time.",
                                finding->cost_percent);
        finding->suggestion = "Move the steps that need no GPU into a job of their own.";
        return true;
    }
    jg_finding_set_message(finding, "%s was allocated and not used.", input->device);
    if (holds_memory)
        jg_finding_add_evidence(finding,
                                "The job held %s on it, and kept it busy under 1%% of the time.",
                                jg_format_size(gpu->peak_bytes).text);
    else
        jg_finding_add_evidence(finding, "The driver showed no work of the job on this %s.",
                                gpu->record.name[0] ? gpu->record.name : "GPU");
    finding->suggestion =
        "Request fewer GPUs, or check that the model and data are moved to this one.";
    return true;
}
