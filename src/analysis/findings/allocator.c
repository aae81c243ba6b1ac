/* GPU memory that the job holds and its tensors cannot use: `allocator-fragmentation` and
 * `hidden-gpu-memory`. */
#include "analysis/findings/rules.h"

/* Free pieces of blocks in use matter from this share of the reserved memory, and this size. */
#define FRAGMENTED_SHARE 0.3
#define LEAST_FRAGMENTED_BYTES (100.0 * JG_MIB)
/* Tensors that reach this share of the reserved memory have used half of those pieces. */
#define FILLED_SHARE (1 - FRAGMENTED_SHARE / 2)
/* Memory outside the allocator matters from this share of the job's GPU memory. */
#define HIDDEN_SHARE 0.25
/* A CUDA context with the usual libraries takes up to about this much. */
#define LEAST_HIDDEN_BYTES (1.5 * JG_GIB)
#define WASTED_SHARE_OF_JOB 0.25

static jg_bucket_set when_large(const struct jg_rule_input *input, struct jg_curve part,
                                double least_bytes, const struct jg_track *whole,
                                double least_share)
{
    jg_bucket_set large = jg_when_at_least(input, part, least_bytes);
    for (int i = 0; i < input->buckets; i++)
        part.at[i] /= jg_track_level(whole, i);
    return large & jg_when_at_least(input, part, least_share);
}

bool jg_find_fragmentation(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *split = jg_rule_input_track(input, JG_ALLOCATOR_SPLIT);
    const struct jg_track *reserved = jg_rule_input_track(input, JG_ALLOCATOR_RESERVED);
    const struct jg_track *tensors = jg_rule_input_track(input, JG_ALLOCATOR_ALLOCATED);
    jg_bucket_set fragmented =
        when_large(input, jg_curve_of(split), LEAST_FRAGMENTED_BYTES, reserved, FRAGMENTED_SHARE);
    /* Room that the tensors fill at the peak of each step is only idle between the peaks. */
    jg_bucket_set filled = 0;
    for (int i = 0; i < input->buckets; i++) {
        if (jg_track_high(tensors, i) >= FILLED_SHARE * jg_track_high(reserved, i))
            filled |= jg_bucket_bit(i);
    }
    jg_bucket_set between_peaks = fragmented & jg_buckets_fill_gaps(filled);
    if (!jg_lasts_long_enough(input, fragmented, WASTED_SHARE_OF_JOB) ||
        jg_is_most_of(jg_buckets_share(input, between_peaks), jg_buckets_share(input, fragmented)))
        return false;

    double unusable = jg_mean_during(split, fragmented),
           held = jg_mean_during(reserved, fragmented);
    jg_finding_set_span(finding, input, fragmented, unusable / held);
    jg_finding_set_message(
        finding, "The allocator's memory on %s was fragmented: %s lay free inside blocks in use.",
        input->device, jg_format_size(unusable).text);
    jg_finding_add_evidence(finding, "The allocator reserved %s for %s of tensors.",
                            jg_format_size(held).text,
                            jg_format_size(jg_mean_during(tensors, fragmented)).text);
    finding->suggestion = "Pad batches to a few shapes. With PyTorch, set "
                          "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
    return true;
}

bool jg_find_hidden_memory(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *counted = jg_rule_input_track(input, JG_GPU_JOB_MEMORY);
    const struct jg_track *reserved = jg_rule_input_track(input, JG_ALLOCATOR_RESERVED);
    /* The driver and the allocator are read at different moments, so take the least difference. */
    struct jg_curve hidden;
    for (int i = 0; i < JG_TRACK_BUCKETS; i++)
        hidden.at[i] = jg_track_low(counted, i) - jg_track_high(reserved, i);
    jg_bucket_set wasted = when_large(input, hidden, LEAST_HIDDEN_BYTES, counted, HIDDEN_SHARE);
    if (!jg_lasts_long_enough(input, wasted, WASTED_SHARE_OF_JOB))
        return false;
    double all = jg_mean_during(counted, wasted), known = jg_mean_during(reserved, wasted);
    jg_finding_set_span(finding, input, wasted, 1 - known / all);
    jg_finding_set_message(finding,
                           "%s of the job's memory on %s was outside its framework's allocator.",
                           jg_format_size(all - known).text, input->device);
    jg_finding_add_evidence(finding, "The driver counted %s, and the allocator held %s.",
                            jg_format_size(all).text, jg_format_size(known).text);
    finding->suggestion =
        "Look for workers that each open a CUDA context, a second framework, or NCCL's buffers.";
    return true;
}
