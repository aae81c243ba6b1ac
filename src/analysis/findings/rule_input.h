/* What a rule sees of one recording, and the means to ask when something was so. */
#ifndef JG_ANALYSIS_FINDINGS_RULE_INPUT_H
#define JG_ANALYSIS_FINDINGS_RULE_INPUT_H

#include "analysis/digest/digest.h"
#include "analysis/findings/finding.h"
#include "analysis/outcome/outcome.h"
#include "analysis/summary/summary.h"

/* Nothing briefer is worth a finding. */
#define JG_SHORTEST_FINDING_SECONDS 2.0

/* A set of the digest's buckets of time, one bit for each. */
typedef uint64_t jg_times;

/* A value for each bucket, or NAN. */
struct jg_curve {
    double at[JG_TRACK_BUCKETS];
};

struct jg_rule_input {
    const struct jg_summary *summary;
    const struct jg_digest *digest;
    const struct jg_outcome *outcome;
    const struct jg_buffer *findings; /* of the rules before this one */
    double seconds, bucket_seconds;
    int buckets;
    jg_times always;
    const struct jg_track *cpu_time, *runnable, *blocked;
    struct jg_curve demand; /* the cores that it used, or would have if they had been free */

    const char *device;           /* for a rule about one */
    const struct jg_gpu_use *gpu; /* for a rule about a GPU */
};

void jg_rule_input_make(struct jg_rule_input *input, const struct jg_digest *digest,
                        const struct jg_summary *summary, const struct jg_outcome *outcome);
const struct jg_track *jg_rule_input_track(const struct jg_rule_input *input,
                                           enum jg_metric metric);
/* Whether what the job has not used so far can be called unused. */
bool jg_rule_input_shows_all_use(const struct jg_rule_input *input);

struct jg_curve jg_curve_of(const struct jg_track *track);
/* Each level is the mean of about a second, and of three buckets at least. */
struct jg_curve jg_curve_smooth(const struct jg_rule_input *input, const struct jg_track *track);
/* Neither has the times at which the curve is unknown. */
jg_times jg_when_at_least(const struct jg_rule_input *input, struct jg_curve curve, double level);
jg_times jg_when_below(const struct jg_rule_input *input, struct jg_curve curve, double level);

static inline jg_times jg_times_at(int bucket)
{
    return bucket >= 0 && bucket < JG_TRACK_BUCKETS ? UINT64_C(1) << bucket : 0;
}

/* From the first of them to the last, without gaps. */
jg_times jg_times_hull(jg_times times);
double jg_times_seconds(const struct jg_rule_input *input, jg_times times);
/* Of the job's time, from 0 to 1. */
double jg_times_share(const struct jg_rule_input *input, jg_times times);
/* Whether they are long enough for a finding, and this share of the job. */
bool jg_times_last(const struct jg_rule_input *input, jg_times times, double share);
/* A gauge's mean, or a counter's rise per second. NAN if it was never known then. */
double jg_mean_during(const struct jg_track *track, jg_times times);
/* Gives a finding its span, and as its cost the share `loss` of those times. */
void jg_finding_set_span(struct jg_finding *finding, const struct jg_rule_input *input,
                         jg_times times, double loss);

#endif
