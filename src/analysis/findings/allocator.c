/* Device memory that the job holds and its tensors cannot use. */
#include "analysis/findings/rules.h"
#include "base/units.h"

#define STRANDED_SHARE 0.3
#define LEAST_STRANDED_BYTES (100.0 * JG_MIB)
#define HIDDEN_SHARE 0.25
/* A context with the usual libraries takes up to about this much. */
#define LEAST_HIDDEN_BYTES (1.5 * JG_GIB)
#define WASTED_FOR 0.25

static jg_times when_large(const struct jg_rule_input *input, struct jg_curve part,
                           double least_bytes, const struct jg_track *whole, double least_share)
{
    jg_times large = jg_when_at_least(input, part, least_bytes);
    for (int i = 0; i < input->buckets; i++)
        part.at[i] /= jg_track_level(whole, i);
    return large & jg_when_at_least(input, part, least_share);
}

bool jg_find_fragmentation(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *split = jg_rule_input_track(input, JG_ALLOCATOR_SPLIT);
    const struct jg_track *reserved = jg_rule_input_track(input, JG_ALLOCATOR_RESERVED);
    jg_times times =
        when_large(input, jg_curve_of(split), LEAST_STRANDED_BYTES, reserved, STRANDED_SHARE);
    double stranded = jg_mean_during(split, times), held = jg_mean_during(reserved, times);
    /* Room that the tensors fill at the peak of each step is only idle between the peaks. */
    jg_times filled = 0;
    for (int i = 0; i < input->buckets; i++) {
        double most = jg_track_high(jg_rule_input_track(input, JG_ALLOCATOR_ALLOCATED), i);
        filled |=
            most >= (1 - STRANDED_SHARE / 2) * jg_track_high(reserved, i) ? jg_times_at(i) : 0;
    }
    if (!jg_times_last(input, times, WASTED_FOR) ||
        jg_times_share(input, times & jg_times_hull(filled)) > jg_times_share(input, times) / 2)
        return false;
    jg_finding_set_span(finding, input, times, stranded / held);
    jg_finding_set_message(
        finding, "The allocator's memory on %s was fragmented: %s lay free inside blocks in use.",
        input->device, jg_format_size(stranded).text);
    jg_finding_add_evidence(
        finding, "It held %s for %s of tensors.", jg_format_size(held).text,
        jg_format_size(jg_mean_during(jg_rule_input_track(input, JG_ALLOCATOR_ALLOCATED), times))
            .text);
    finding->suggestion = "Pad batches to a few shapes. With PyTorch, set "
                          "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
    return true;
}

bool jg_find_hidden_memory(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *counted = jg_rule_input_track(input, JG_GPU_JOB_MEMORY);
    const struct jg_track *reserved = jg_rule_input_track(input, JG_ALLOCATOR_RESERVED);
    /* The two are read at different moments, so take the least that it can have been. */
    struct jg_curve hidden;
    for (int i = 0; i < JG_TRACK_BUCKETS; i++)
        hidden.at[i] = jg_track_low(counted, i) - jg_track_high(reserved, i);
    jg_times times = when_large(input, hidden, LEAST_HIDDEN_BYTES, counted, HIDDEN_SHARE);
    if (!jg_times_last(input, times, WASTED_FOR))
        return false;
    double all = jg_mean_during(counted, times), known = jg_mean_during(reserved, times);
    jg_finding_set_span(finding, input, times, 1 - known / all);
    jg_finding_set_message(finding,
                           "%s of the job's memory on %s was outside its framework's allocator.",
                           jg_format_size(all - known).text, input->device);
    jg_finding_add_evidence(finding, "The driver counted %s, and the allocator held %s.",
                            jg_format_size(all).text, jg_format_size(known).text);
    finding->suggestion =
        "Look for workers that each open a CUDA context, a second framework, or NCCL's buffers.";
    return true;
}
