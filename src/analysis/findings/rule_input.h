/* The input of a finding's rule: one recording's time series, cut into 32 to 64 buckets of time,
 * and functions that ask in which buckets a series was above or below a level. */
#pragma once

#include "analysis/digest/digest.h"
#include "analysis/findings/finding.h"
#include "analysis/outcome/outcome.h"
#include "analysis/summary/summary.h"
#include "base/units.h"

/* A set of the digest's buckets of time, one bit for each. */
typedef uint64_t jg_bucket_set;

/* A value for each bucket, or NAN. */
struct jg_curve {
    double at[JG_TRACK_BUCKETS];
};

struct jg_rule_input {
    const struct jg_summary *summary;
    const struct jg_digest *digest;
    const struct jg_outcome *outcome;
    const struct jg_buffer *findings; /* that the earlier rules made */
    double seconds, bucket_seconds;   /* of run time, as all buckets are */
    int buckets;
    jg_bucket_set whole_job;
    double allocated_cores;
    const struct jg_track *cpu_time, *runnable, *blocked;
    struct jg_curve cores_wanted; /* used, or waited for by runnable threads */

    const char *device;           /* for a rule about a GPU or an allocator; else NULL */
    const struct jg_gpu_use *gpu; /* for a rule about a GPU */
};

void jg_rule_input_make(struct jg_rule_input *input, const struct jg_digest *digest,
                        const struct jg_summary *summary, const struct jg_outcome *outcome);
/* The metric's series on the input's device, or else for the process tree. */
const struct jg_track *jg_rule_input_track(const struct jg_rule_input *input,
                                           enum jg_metric metric);
/* False for a running job that may still be starting up, and for a client such as srun, whose
 * work is done elsewhere. */
bool jg_can_judge_unused(const struct jg_rule_input *input);
/* How many ranks share the allocation's cores; NAN if the launcher did not say. */
double jg_ranks_sharing_cores(const struct jg_allocation *allocation);

struct jg_curve jg_curve_of(const struct jg_track *track);
/* A moving average over about a second, and over three buckets at least. */
struct jg_curve jg_curve_smooth(const struct jg_rule_input *input, const struct jg_track *track);
/* Both leave out the buckets in which the curve is unknown. */
jg_bucket_set jg_when_at_least(const struct jg_rule_input *input, struct jg_curve curve,
                               double level);
jg_bucket_set jg_when_below(const struct jg_rule_input *input, struct jg_curve curve, double level);

static inline jg_bucket_set jg_bucket_bit(int bucket)
{
    return bucket >= 0 && bucket < JG_TRACK_BUCKETS ? UINT64_C(1) << bucket : 0;
}

/* Adds every bucket between the set's first and last: {2, 5} gives {2, 3, 4, 5}. */
jg_bucket_set jg_buckets_fill_gaps(jg_bucket_set set);
/* Includes both ends. */
jg_bucket_set jg_buckets_between(int first, int last);
double jg_buckets_seconds(const struct jg_rule_input *input, jg_bucket_set set);
/* The set's share of the job's time, from 0 to 1. */
double jg_buckets_share(const struct jg_rule_input *input, jg_bucket_set set);
/* Whether the set covers JG_SHORTEST_FINDING_SECONDS, and this share of the job's time. */
bool jg_lasts_long_enough(const struct jg_rule_input *input, jg_bucket_set set, double share);
/* A gauge's mean, or a counter's rise per second. NAN if the series is unknown in the whole set. */
double jg_mean_during(const struct jg_track *track, jg_bucket_set set);
/* Sets the finding's start, end and cost. Losing 0.5 of a set that covers 40% of the job costs
 * 20%. */
void jg_finding_set_span(struct jg_finding *finding, const struct jg_rule_input *input,
                         jg_bucket_set set, double loss);

static inline bool jg_is_most_of(double part, double whole)
{
    return part > whole / 2;
}
