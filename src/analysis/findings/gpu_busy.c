/* A GPU that is busy and still gets little done: its kernels are small, or its clocks held down. */
#include "analysis/findings/rules.h"

#define BUSY 0.7
#define LOW_OCCUPANCY 0.1
/* A matrix product at full speed has few warps too, but fills one of the chip's pipes. */
#define FULL_PIPE 0.3
#define LOW_FOR 0.4

#define THROTTLED 0.5
#define THROTTLED_FOR 0.2

/* NVML's reasons: software and hardware slowdown for heat; the power cap and the power brake. */
enum {
    FOR_HEAT = 0x20 | 0x40,
    FOR_POWER = 0x4 | 0x80
};

static struct jg_curve smooth(const struct jg_rule_input *input, enum jg_metric metric)
{
    return jg_curve_smooth(input, jg_rule_input_track(input, metric));
}

static double mean(const struct jg_rule_input *input, enum jg_metric metric, jg_times times)
{
    return jg_mean_during(jg_rule_input_track(input, metric), times);
}

bool jg_find_low_occupancy(const struct jg_rule_input *input, struct jg_finding *finding)
{
    static const enum jg_metric pipes[] = {JG_GPU_TENSOR_ACTIVE, JG_GPU_DRAM_ACTIVE,
                                           JG_GPU_FP64_ACTIVE, JG_GPU_FP32_ACTIVE,
                                           JG_GPU_FP16_ACTIVE};
    jg_times low = jg_when_at_least(input, smooth(input, JG_GPU_JOB_UTIL), BUSY) &
                   jg_when_below(input, smooth(input, JG_GPU_SM_OCCUPANCY), LOW_OCCUPANCY);
    for (size_t i = 0; i < JG_COUNT(pipes); i++)
        low &= ~jg_when_at_least(input, smooth(input, pipes[i]), FULL_PIPE);
    if (!jg_times_last(input, low, LOW_FOR))
        return false;

    double busy = mean(input, JG_GPU_JOB_UTIL, low),
           occupancy = mean(input, JG_GPU_SM_OCCUPANCY, low);
    double active = mean(input, JG_GPU_SM_ACTIVE, low),
           engine = mean(input, JG_GPU_ENGINE_ACTIVE, low);
    bool only_copies = engine < busy / 4;
    jg_finding_set_span(finding, input, low, busy - jg_larger(occupancy, active / 2));
    jg_finding_set_message(
        finding, "%s was busy %.0f%% of the time but mostly empty: its SM occupancy was %.1f%%.",
        input->device, 100 * busy, 100 * occupancy);
    if (only_copies)
        jg_finding_add_evidence(finding, "Kernels ran %.0f%% of the time: the rest was copying.",
                                100 * engine);
    else if (!isnan(active))
        jg_finding_add_evidence(finding, "%.0f%% of its multiprocessors had any work.",
                                100 * active);
    jg_finding_add_evidence(finding, "Neither its arithmetic nor its memory was seen %.0f%% used.",
                            100 * FULL_PIPE);
    finding->suggestion =
        only_copies ? "Keep the data on the GPU, or overlap copies with work."
                    : "Use larger batches, fuse kernels (torch.compile), or share the GPU.";
    return true;
}

/* A bucket keeps only the extremes of these bits, which is enough for reasons that last. */
static unsigned reasons_during(const struct jg_rule_input *input, jg_times times)
{
    const struct jg_track *track = jg_rule_input_track(input, JG_GPU_THROTTLE_REASONS);
    unsigned reasons = 0;
    for (int i = 0; i < input->buckets; i++) {
        double bits = jg_track_high(track, i);
        reasons |= times & jg_times_at(i) && bits > 0 && bits <= UINT16_MAX ? (unsigned)bits : 0;
    }
    return reasons;
}

bool jg_find_gpu_throttled(const struct jg_rule_input *input, struct jg_finding *finding)
{
    jg_times held = jg_when_at_least(input, smooth(input, JG_GPU_THROTTLED), THROTTLED) &
                    jg_when_at_least(input, smooth(input, JG_GPU_JOB_UTIL), 0.1);
    if (!jg_times_last(input, held, THROTTLED_FOR))
        return false;

    unsigned reasons = reasons_during(input, held);
    double clock = mean(input, JG_GPU_SM_CLOCK, held),
           best = jg_rule_input_track(input, JG_GPU_SM_CLOCK)->high;
    double celsius = mean(input, JG_GPU_TEMPERATURE, held), watts = mean(input, JG_GPU_POWER, held);
    double cap = mean(input, JG_GPU_POWER_LIMIT, held);
    bool has_seen_better = clock < 0.99 * best;
    jg_finding_set_span(finding, input, held, has_seen_better ? 1 - clock / best : NAN);
    jg_finding_set_message(finding, "%s was slowed by %s for %.0f%% of the time.", input->device,
                           reasons & FOR_HEAT    ? "heat"
                           : reasons & FOR_POWER ? "its power limit"
                                                 : "heat or power",
                           100 * mean(input, JG_GPU_THROTTLED, held) * jg_times_share(input, held));
    if (has_seen_better)
        jg_finding_add_evidence(finding, "Its clock was %.0f MHz, against %.0f at best.", clock,
                                best);
    else
        jg_finding_add_evidence(finding, "Its driver said so; the clock was never seen higher.");
    if (!isnan(celsius))
        jg_finding_add_evidence(finding, "It was at %.0f C.", celsius);
    if (watts > 0 && cap > 0)
        jg_finding_add_evidence(finding, "It drew %.0f of %.0f W.", watts, cap);
    finding->suggestion =
        reasons & FOR_POWER && !(reasons & FOR_HEAT)
            ? "Compare the limit with its default (nvidia-smi -q -d POWER). At the default, the "
              "card is giving all it can."
            : "Have this node's cooling and power supply checked, or use another.";
    return true;
}
