#include "analysis/findings/rule_input.h"

#include <assert.h>

#include "base/clock.h"

static_assert(JG_TRACK_BUCKETS <= 64, "a set of buckets fits in jg_times");

/* A job that still runs may be starting up for this long. */
#define START_UP_SECONDS 60.0

void jg_rule_input_make(struct jg_rule_input *input, const struct jg_digest *digest,
                        const struct jg_summary *summary, const struct jg_outcome *outcome)
{
    int64_t width_us = jg_max(digest->bucket_us, 1), span_us = jg_max(digest->last_sample_us, 1);
    *input = (struct jg_rule_input){
        .summary = summary,
        .digest = digest,
        .outcome = outcome,
        .seconds = jg_smaller(jg_seconds(span_us), summary->totals.wall_seconds),
        .bucket_seconds = jg_seconds(width_us),
        .buckets = (int)jg_min((span_us - 1) / width_us + 1, JG_TRACK_BUCKETS),
        .cpu_time = jg_digest_track(digest, JG_CPU_TIME, JG_TREE),
        .runnable = jg_digest_track(digest, JG_THREADS_RUNNABLE, JG_TREE),
        .blocked = jg_digest_track(digest, JG_THREADS_BLOCKED, JG_TREE),
    };
    input->always = jg_times_hull(1 | jg_times_at(input->buckets - 1));
    struct jg_curve runnable = jg_curve_smooth(input, input->runnable);
    input->demand = jg_curve_smooth(input, input->cpu_time);
    for (int i = 0; i < input->buckets; i++)
        input->demand.at[i] = jg_larger(input->demand.at[i], runnable.at[i]);
}

const struct jg_track *jg_rule_input_track(const struct jg_rule_input *input, enum jg_metric metric)
{
    return input->device ? jg_digest_track_on(input->digest, metric, input->device)
                         : jg_digest_track(input->digest, metric, JG_TREE);
}

bool jg_rule_input_shows_all_use(const struct jg_rule_input *input)
{
    if (jg_digest_is_of_client(input->digest))
        return false;
    return input->outcome->kind != JG_OUTCOME_RUNNING || input->seconds >= START_UP_SECONDS;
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
    int reach = (int)jg_smaller(jg_larger(0.5 / input->bucket_seconds, 1), JG_TRACK_BUCKETS);
    struct jg_curve curve = jg_curve_of(track);
    for (int i = 0; i < input->buckets; i++) {
        jg_times ends = jg_times_at((int)jg_max(i - reach, 0)) |
                        jg_times_at((int)jg_min(i + reach, input->buckets - 1));
        if (!isnan(curve.at[i]))
            curve.at[i] = jg_mean_during(track, jg_times_hull(ends));
    }
    return curve;
}

jg_times jg_when_at_least(const struct jg_rule_input *input, struct jg_curve curve, double level)
{
    jg_times times = 0;
    for (int i = 0; i < input->buckets; i++)
        times |= curve.at[i] >= level ? jg_times_at(i) : 0;
    return times;
}

jg_times jg_when_below(const struct jg_rule_input *input, struct jg_curve curve, double level)
{
    jg_times times = 0;
    for (int i = 0; i < input->buckets; i++)
        times |= curve.at[i] < level ? jg_times_at(i) : 0;
    return times;
}

jg_times jg_times_hull(jg_times times)
{
    return times ? UINT64_MAX << __builtin_ctzll(times) & UINT64_MAX >> __builtin_clzll(times) : 0;
}

static double start_of(const struct jg_rule_input *input, int bucket)
{
    return jg_smaller(bucket * input->bucket_seconds, input->seconds);
}

double jg_times_seconds(const struct jg_rule_input *input, jg_times times)
{
    double seconds = 0;
    for (int i = 0; i < input->buckets; i++)
        seconds += times & jg_times_at(i) ? start_of(input, i + 1) - start_of(input, i) : 0;
    return seconds;
}

double jg_times_share(const struct jg_rule_input *input, jg_times times)
{
    return jg_times_seconds(input, times) / input->seconds;
}

bool jg_times_last(const struct jg_rule_input *input, jg_times times, double share)
{
    return jg_times_seconds(input, times) >= JG_SHORTEST_FINDING_SECONDS &&
           jg_times_share(input, times) >= share;
}

double jg_mean_during(const struct jg_track *track, jg_times times)
{
    double sum = 0, seconds = 0;
    for (; times; times &= times - 1) {
        int bucket = __builtin_ctzll(times);
        double known = jg_track_seconds(track, bucket);
        sum += known > 0 ? known * jg_track_level(track, bucket) : 0;
        seconds += known;
    }
    return seconds > 0 ? sum / seconds : NAN;
}

void jg_finding_set_span(struct jg_finding *finding, const struct jg_rule_input *input,
                         jg_times times, double loss)
{
    finding->start_seconds = times ? start_of(input, __builtin_ctzll(times)) : NAN;
    finding->end_seconds = times ? start_of(input, 64 - __builtin_clzll(times)) : NAN;
    finding->cost_percent = 100 * loss * jg_times_share(input, times);
}
