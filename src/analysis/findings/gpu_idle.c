/* A GPU with too little to do: `gpu-starved` if it waits for the host, `gpu-unused` if it gets no
 * work at all. */
#include "analysis/findings/rules.h"
#include "base/text.h"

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
/* Bytes a second. A wait with less traffic is of another kind, such as one in the GPU's driver. */
#define LEAST_TRAFFIC (16.0 * JG_KIB)
/* A job that wants fewer cores is mostly asleep, as on the network. */
#define AWAKE_CORES 0.5
/* Threads that get less of the CPU time that they want, and that their cores could give, wait
 * behind other processes. */
#define CROWDED_BELOW 0.6
/* With this share of the cores in use, more loader workers would not help. */
#define FULL_CORES_SHARE 0.85
/* The number of CPUs in the affinity mask is a mean. */
#define HALF_A_CORE 0.5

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

/* What the host did while the GPU waited. */
enum host_state {
    READING,
    WRITING,
    ASLEEP,
    CROWDED,
    PINNED,
    FULL,
    COMPUTING
};

/* Only a wait for reads points at the input: a busy CPU may as well be launching tiny kernels. */
static const struct {
    const char *meanwhile, *suggestion;
} host_states[] = {
    [READING] = {"the job waited to read from storage: the input pipeline is the likely limit",
                 "Copy the data to a local disk, or read further ahead with more workers."},
    [WRITING] = {"the job waited to write to storage",
                 "Write checkpoints and results less often, or in the background."},
    [ASLEEP] = {"the job mostly slept",
                "Find what the job waits for. If it is data from the network, fetch ahead in more "
                "workers."},
    [CROWDED] = {"the job waited for a CPU",
                 "See what else runs on the job's cores, or request cores of its own."},
    [PINNED] = {"the job was confined to a part of its cores",
                "Check what pins the threads (taskset, --cpu-bind, OMP_PROC_BIND)."},
    [FULL] = {"the job's cores were full: the work on the CPU is the likely limit",
              "Request more cores for more loader workers, or prepare the data beforehand."},
    [COMPUTING] = {"the CPU worked: the input pipeline or the code between kernels is the likely "
                   "limit",
                   "If the CPU prepares data, add loader workers (num_workers). If not, use larger "
                   "batches."},
};

/* Means over the GPU's wait. */
struct host_use {
    double cores, allowed; /* this rank's, and those in its affinity mask */
    double used, wanted;
    double blocked, read_rate, write_rate;
};

static double cores_of_this_rank(const struct jg_rule_input *input)
{
    return input->allocated_cores /
           jg_larger(jg_ranks_sharing_cores(&input->digest->allocation), 1);
}

static double tree_mean(const struct jg_rule_input *input, enum jg_metric metric, jg_bucket_set set)
{
    return jg_mean_during(jg_digest_track(input->digest, metric, JG_TREE), set);
}

static struct host_use host_use_during(const struct jg_rule_input *input, jg_bucket_set set)
{
    struct host_use host = {
        .cores = cores_of_this_rank(input),
        .allowed = tree_mean(input, JG_CPUS_ALLOWED, set),
        .used = jg_mean_during(input->cpu_time, set),
        .blocked = jg_mean_during(input->blocked, set),
        .read_rate = jg_larger(tree_mean(input, JG_DISK_READ, set), 0),
        .write_rate = jg_larger(tree_mean(input, JG_DISK_WRITTEN, set), 0),
    };
    host.wanted = jg_larger(host.used, jg_mean_during(input->runnable, set));
    /* The kernel does not count all network filesystems as storage. */
    if (host.read_rate + host.write_rate < LEAST_TRAFFIC) {
        host.read_rate = jg_larger(tree_mean(input, JG_IO_READ, set), 0);
        host.write_rate = jg_larger(tree_mean(input, JG_IO_WRITTEN, set), 0);
    }
    return host;
}

static enum host_state state_of(const struct host_use *host)
{
    double usable = jg_smaller(host->cores, host->allowed);
    if (host->blocked >= jg_larger(BLOCKED_HOST_THREADS, BLOCKED_PER_BUSY_CORE * host->used) &&
        host->read_rate + host->write_rate >= LEAST_TRAFFIC)
        return host->write_rate > host->read_rate ? WRITING : READING;
    /* A quota can be a small part of a core. */
    if (!(host->wanted >= jg_smaller(AWAKE_CORES, FULL_CORES_SHARE * usable)))
        return ASLEEP;
    if (host->used < CROWDED_BELOW * jg_smaller(host->wanted, usable))
        return CROWDED;
    if (host->wanted >= FULL_CORES_SHARE * usable)
        return host->allowed < host->cores - HALF_A_CORE ? PINNED : FULL;
    return COMPUTING;
}

static void add_host_evidence(struct jg_finding *finding, const struct host_use *host,
                              enum host_state state)
{
    if (state == READING || state == WRITING)
        jg_finding_add_evidence(
            finding, "On average %.2f threads waited for storage. The job read %s and wrote %s.",
            host->blocked, jg_format_rate(host->read_rate).text,
            jg_format_rate(host->write_rate).text);
    else if (state == CROWDED)
        jg_finding_add_evidence(finding, "Its threads got %s of the CPU time that they wanted.",
                                jg_format_percent(100 * host->used / host->wanted).text);
    else if (state == PINNED)
        jg_finding_add_evidence(finding, "CPU affinity allowed it %s.",
                                jg_format_allocated_cores(host->allowed).text);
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

    struct host_use host = host_use_during(input, starved);
    enum host_state state = state_of(&host);
    jg_finding_set_span(finding, input, starved, 1 - jg_mean_during(util, starved));
    jg_finding_set_message(finding, "%s waited %s of the time while %s.", input->device,
                           jg_format_percent(finding->cost_percent).text,
                           host_states[state].meanwhile);
    jg_finding_add_evidence(finding,
                            "In that stretch the GPU was %s busy, and the job used %s of %s.",
                            jg_format_percent(100 * jg_mean_during(util, starved)).text,
                            jg_format_cores(host.used).text,
                            jg_format_allocated_cores(jg_larger(host.cores, host.used)).text);
    add_host_evidence(finding, &host, state);
    finding->suggestion = host_states[state].suggestion;
    return true;
}

const struct jg_suggestions jg_gpu_unused_suggestions = {
    "Request fewer GPUs, or check that the model and data are moved to this GPU.",
    "Check that the model and data are moved to this GPU. If nothing is meant to run there, take "
    "it out of the program and the request."};

/* Such a job may have ended before it came to its work on the GPU. */
static bool ended_while_starting(const struct jg_rule_input *input)
{
    return input->outcome->kind != JG_OUTCOME_SUCCESS && input->seconds < JG_START_UP_SECONDS;
}

bool jg_find_gpu_unused(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_gpu_use *gpu = input->gpu;
    struct jg_curve util = jg_curve_of(job_util(input));
    jg_bucket_set work = jg_buckets_fill_gaps(jg_when_at_least(input, util, WORKING_UTIL));
    jg_bucket_set idle = jg_when_below(input, util, WORKING_UTIL) & ~work;
    if (!work && jg_buckets_share(input, idle) >= SEEN_IDLE_SHARE)
        idle = input->whole_job;
    if (!jg_can_judge_unused(input) || ended_while_starting(input) ||
        !jg_lasts_long_enough(input, idle, UNUSED_SHARE_OF_JOB) ||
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
    else if (job_util(input)->high > 0)
        jg_finding_add_evidence(finding, "It was busy under %s of the time.",
                                jg_format_percent(100 * WORKING_UTIL).text);
    else
        jg_finding_add_evidence(finding, "The driver showed no work of the job on this %s.",
                                gpu->record.name[0] ? gpu->record.name : "GPU");
    finding->suggestion = jg_gpu_unused_suggestions.new_request;
    return true;
}
