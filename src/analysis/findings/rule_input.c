#include "analysis/findings/rule_input.h"

#include <assert.h>

#include "base/clock.h"
#include "base/text.h"

static_assert(JG_TRACK_BUCKETS <= 64, "a set of buckets fits in jg_bucket_set");

#define SMOOTHING_SECONDS 1.0

void jg_rule_input_make(struct jg_rule_input *input, const struct jg_digest *digest,
                        const struct jg_summary *summary, const struct jg_outcome *outcome)
{
    int64_t width_us = jg_max(digest->bucket_us, 1), span_us = jg_max(digest->sampled_run_us, 1);
    *input = (struct jg_rule_input){
        .summary = summary,
        .digest = digest,
        .outcome = outcome,
        .seconds = jg_smaller(jg_seconds(span_us), summary->totals.run_seconds),
        .bucket_seconds = jg_seconds(width_us),
        .buckets = (int)jg_min((span_us - 1) / width_us + 1, JG_TRACK_BUCKETS),
        .allocated_cores = jg_real(digest->allocation.centicores) / 100,
        .cpu_time = jg_digest_track(digest, JG_CPU_TIME, JG_TREE),
        .runnable = jg_digest_track(digest, JG_THREADS_RUNNABLE, JG_TREE),
        .blocked = jg_digest_track(digest, JG_THREADS_BLOCKED, JG_TREE),
    };
    input->whole_job = jg_buckets_between(0, input->buckets - 1);
    struct jg_curve runnable = jg_curve_smooth(input, input->runnable);
    input->cores_wanted = jg_curve_smooth(input, input->cpu_time);
    for (int i = 0; i < input->buckets; i++)
        input->cores_wanted.at[i] = jg_larger(input->cores_wanted.at[i], runnable.at[i]);
}

const struct jg_track *jg_rule_input_track(const struct jg_rule_input *input, enum jg_metric metric)
{
    return input->device ? jg_digest_track_on(input->digest, metric, input->device)
                         : jg_digest_track(input->digest, metric, JG_TREE);
}

bool jg_can_judge_unused(const struct jg_rule_input *input)
{
    if (jg_digest_is_of_client(input->digest))
        return false;
    return input->outcome->kind != JG_OUTCOME_RUNNING || input->seconds >= JG_START_UP_SECONDS;
}

double jg_ranks_sharing_cores(const struct jg_allocation *allocation)
{
    if (jg_text_ends(allocation->cpus_source, "_PER_TASK") &&
        allocation->local_ranks <= jg_or(allocation->local_tasks, 1))
        return 1;
    if (allocation->local_ranks >= 1)
        return jg_real(allocation->local_ranks);
    return allocation->ranks > 1 ? NAN : 1;
}

struct jg_curve jg_curve_of(const struct jg_track *track)
{
    struct jg_curve curve;
    for (int i = 0; i < JG_TRACK_BUCKETS; i++)
        curve.at[i] = jg_track_level(track, i);
    return curve;
}

struct jg_curve jg_curve_smooth(const struct jg_rule_input *input, const struct jg_track *track)
{
    double each_side = SMOOTHING_SECONDS / 2 / input->bucket_seconds;
    int reach = (int)jg_smaller(jg_larger(each_side, 1), JG_TRACK_BUCKETS);
    struct jg_curve curve = jg_curve_of(track);
    for (int i = 0; i < input->buckets; i++) {
        int first = (int)jg_max(i - reach, 0), last = (int)jg_min(i + reach, input->buckets - 1);
        if (!isnan(curve.at[i]))
            curve.at[i] = jg_mean_during(track, jg_buckets_between(first, last));
    }
    return curve;
}

jg_bucket_set jg_when_at_least(const struct jg_rule_input *input, struct jg_curve curve,
                               double level)
{
    jg_bucket_set set = 0;
    for (int i = 0; i < input->buckets; i++)
        set |= curve.at[i] >= level ? jg_bucket_bit(i) : 0;
    return set;
}

jg_bucket_set jg_when_below(const struct jg_rule_input *input, struct jg_curve curve, double level)
{
    jg_bucket_set set = 0;
    for (int i = 0; i < input->buckets; i++)
        set |= curve.at[i] < level ? jg_bucket_bit(i) : 0;
    return set;
}

jg_bucket_set jg_buckets_fill_gaps(jg_bucket_set set)
{
    return set ? UINT64_MAX << __builtin_ctzll(set) & UINT64_MAX >> __builtin_clzll(set) : 0;
}

jg_bucket_set jg_buckets_between(int first, int last)
{
    return jg_buckets_fill_gaps(jg_bucket_bit(first) | jg_bucket_bit(last));
}

static double start_of(const struct jg_rule_input *input, int bucket)
{
    return jg_smaller(bucket * input->bucket_seconds, input->seconds);
}

double jg_buckets_seconds(const struct jg_rule_input *input, jg_bucket_set set)
{
    double seconds = 0;
    for (int i = 0; i < input->buckets; i++)
        seconds += set & jg_bucket_bit(i) ? start_of(input, i + 1) - start_of(input, i) : 0;
    return seconds;
}

double jg_buckets_share(const struct jg_rule_input *input, jg_bucket_set set)
{
    return jg_buckets_seconds(input, set) / input->seconds;
}

bool jg_lasts_long_enough(const struct jg_rule_input *input, jg_bucket_set set, double share)
{
    return jg_buckets_seconds(input, set) >= JG_SHORTEST_FINDING_SECONDS &&
           jg_buckets_share(input, set) >= share;
}

double jg_mean_during(const struct jg_track *track, jg_bucket_set set)
{
    double sum = 0, seconds = 0;
    for (; set; set &= set - 1) {
        int bucket = __builtin_ctzll(set);
        double known = jg_track_seconds(track, bucket);
        sum += known > 0 ? known * jg_track_level(track, bucket) : 0;
        seconds += known;
    }
    return seconds > 0 ? sum / seconds : NAN;
}

void jg_finding_set_span(struct jg_finding *finding, const struct jg_rule_input *input,
                         jg_bucket_set set, double loss)
{
    const struct jg_suspension_log *log = &input->digest->suspensions;
    finding->start_seconds =
        set ? jg_recording_seconds(log, start_of(input, __builtin_ctzll(set))) : NAN;
    finding->end_seconds =
        set ? jg_recording_seconds(log, start_of(input, 64 - __builtin_clzll(set))) : NAN;
    finding->cost_percent = 100 * loss * jg_buckets_share(input, set);
}
