/* A GPU that is busy and still gets little done: `gpu-low-occupancy` for small kernels, and
 * `gpu-throttled` for clocks that heat or power hold down. */
#include "analysis/findings/rules.h"

#define BUSY_UTIL 0.7
#define LOW_OCCUPANCY 0.1
/* A matrix product at full speed has few warps too, but uses this much of one of the pipes. */
#define FULL_PIPE 0.3
#define LOW_SHARE_OF_JOB 0.4
/* Utilisation counts copies too. If kernels are less than this share of it, the GPU only copies. */
#define LEAST_KERNEL_SHARE 0.25
/* For the cost, a multiprocessor with any work counts as this full at least. */
#define ACTIVE_SM_FULLNESS 0.5

/* Throttled for this share of the time, while the job keeps the GPU this busy. */
#define THROTTLED_SHARE 0.5
#define WORKING_UTIL 0.1
#define THROTTLED_SHARE_OF_JOB 0.2
/* A clock within this share of the highest seen shows no slowdown to measure. */
#define SAME_CLOCK_SHARE 0.99

#define CHECK_THE_NODE "Have this node's cooling and power supply checked, or use another node."

/* By NVML's bits, the gravest first. The power brake is pulled from outside the card, so the card's
 * limit has no part in it. */
static const struct reason {
    unsigned bits;
    const char *name, *suggestion;
} reasons[] = {
    {0x20 | 0x40, "heat", "Have this node's cooling checked, or use another node."},
    {0x80, "the node's power brake", "Have this node's power supply checked, or use another node."},
    {0x8, "heat or power", CHECK_THE_NODE},
    {0x4, "its power limit",
     "Compare the limit with its default (nvidia-smi -q -d POWER). At the default, the card is "
     "giving all it can."},
};
static const struct reason mixed_reasons = {0, "heat or power", CHECK_THE_NODE};

static struct jg_curve smooth(const struct jg_rule_input *input, enum jg_metric metric)
{
    return jg_curve_smooth(input, jg_rule_input_track(input, metric));
}

static double mean(const struct jg_rule_input *input, enum jg_metric metric, jg_bucket_set set)
{
    return jg_mean_during(jg_rule_input_track(input, metric), set);
}

bool jg_find_low_occupancy(const struct jg_rule_input *input, struct jg_finding *finding)
{
    static const enum jg_metric pipes[] = {JG_GPU_FP64_ACTIVE, JG_GPU_FP32_ACTIVE,
                                           JG_GPU_FP16_ACTIVE};
    jg_bucket_set low = jg_when_at_least(input, smooth(input, JG_GPU_JOB_UTIL), BUSY_UTIL) &
                        jg_when_below(input, smooth(input, JG_GPU_SM_OCCUPANCY), LOW_OCCUPANCY);
    /* These two must be known, or the job may be a matrix product at full speed. */
    low &= jg_when_below(input, smooth(input, JG_GPU_TENSOR_ACTIVE), FULL_PIPE) &
           jg_when_below(input, smooth(input, JG_GPU_DRAM_ACTIVE), FULL_PIPE);
    for (size_t i = 0; i < JG_COUNT(pipes); i++)
        low &= ~jg_when_at_least(input, smooth(input, pipes[i]), FULL_PIPE);
    if (!jg_lasts_long_enough(input, low, LOW_SHARE_OF_JOB))
        return false;

    double busy = mean(input, JG_GPU_JOB_UTIL, low),
           occupancy = mean(input, JG_GPU_SM_OCCUPANCY, low);
    double active = mean(input, JG_GPU_SM_ACTIVE, low),
           engine = mean(input, JG_GPU_ENGINE_ACTIVE, low);
    bool only_copies = engine < LEAST_KERNEL_SHARE * busy;
    jg_finding_set_span(finding, input, low,
                        busy - jg_larger(occupancy, ACTIVE_SM_FULLNESS * active));
    jg_finding_set_message(
        finding, "%s was busy %s of the time but mostly empty: its SM occupancy was %s.",
        input->device, jg_format_percent(100 * busy).text, jg_format_percent(100 * occupancy).text);
    if (only_copies)
        jg_finding_add_evidence(finding, "Kernels ran %s of the time: the rest was copying.",
                                jg_format_percent(100 * engine).text);
    else if (!isnan(active))
        jg_finding_add_evidence(finding, "%s of its multiprocessors (SMs) had any work.",
                                jg_format_percent(100 * active).text);
    jg_finding_add_evidence(finding,
                            "Its tensor cores and memory bandwidth were each under %s used.",
                            jg_format_percent(100 * FULL_PIPE).text);
    finding->suggestion =
        only_copies ? "Keep the data on the GPU, or overlap copies with work."
                    : "Use larger batches, fuse kernels (torch.compile), or share the GPU.";
    return true;
}

/* A bucket keeps only the extremes of NVML's bit mask. The lowest leaves out a reason that came and
 * went on top of a lasting one. */
static jg_bucket_set when_throttled_for(const struct jg_rule_input *input, unsigned bits)
{
    const struct jg_track *track = jg_rule_input_track(input, JG_GPU_THROTTLE_REASONS);
    jg_bucket_set set = 0;
    for (int i = 0; i < input->buckets; i++) {
        double low = jg_track_low(track, i), mask = low > 0 ? low : jg_track_high(track, i);
        if (mask > 0 && mask <= UINT16_MAX && (unsigned)mask & bits)
            set |= jg_bucket_bit(i);
    }
    return set;
}

static const struct reason *main_reason(const struct jg_rule_input *input, jg_bucket_set throttled)
{
    for (size_t i = 0; i < JG_COUNT(reasons); i++) {
        jg_bucket_set set = throttled & when_throttled_for(input, reasons[i].bits);
        if (jg_is_most_of(jg_buckets_seconds(input, set), jg_buckets_seconds(input, throttled)))
            return &reasons[i];
    }
    return &mixed_reasons;
}

bool jg_find_gpu_throttled(const struct jg_rule_input *input, struct jg_finding *finding)
{
    jg_bucket_set throttled =
        jg_when_at_least(input, smooth(input, JG_GPU_THROTTLED), THROTTLED_SHARE) &
        jg_when_at_least(input, smooth(input, JG_GPU_JOB_UTIL), WORKING_UTIL);
    if (!jg_lasts_long_enough(input, throttled, THROTTLED_SHARE_OF_JOB))
        return false;

    const struct reason *reason = main_reason(input, throttled);
    double clock = mean(input, JG_GPU_SM_CLOCK, throttled),
           best = jg_rule_input_track(input, JG_GPU_SM_CLOCK)->high;
    double celsius = mean(input, JG_GPU_TEMPERATURE, throttled),
           watts = mean(input, JG_GPU_POWER, throttled);
    double cap = mean(input, JG_GPU_POWER_LIMIT, throttled);
    double share_of_job =
        mean(input, JG_GPU_THROTTLED, throttled) * jg_buckets_share(input, throttled);
    bool was_ever_faster = clock < SAME_CLOCK_SHARE * best;
    jg_finding_set_span(finding, input, throttled, was_ever_faster ? 1 - clock / best : NAN);
    jg_finding_set_message(finding, "%s was slowed by %s for %s of the time.", input->device,
                           reason->name, jg_format_percent(100 * share_of_job).text);
    if (was_ever_faster)
        jg_finding_add_evidence(finding, "Its clock was %.0f MHz, against %.0f at best.", clock,
                                best);
    else
        jg_finding_add_evidence(finding, "The driver reported throttling, but the clock was never "
                                         "seen higher, so the slowdown cannot be measured.");
    if (!isnan(celsius))
        jg_finding_add_evidence(finding, "Its temperature was %.0f C.", celsius);
    if (watts > 0 && cap > 0)
        jg_finding_add_evidence(finding, "It drew %.0f W, with a power limit of %.0f W.", watts,
                                cap);
    finding->suggestion = reason->suggestion;
    return true;
}
