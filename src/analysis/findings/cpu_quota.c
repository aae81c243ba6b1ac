/* `cpu-throttled`: a job that its cgroup's CPU quota holds back. */
#include "analysis/findings/rules.h"

/* The share of the scheduler's periods in which the quota runs out. */
#define THROTTLED_PERIODS 0.25
/* Seconds throttled per second. A job that just fills its quota runs out in many periods, but only
 * as they end. */
#define LEAST_THROTTLED_TIME 0.1
/* A job that wants less than this share of the quota, or of a core, did not use the quota up. */
#define LEAST_DEMAND 0.1
/* The cgroup is read once a second, so the buckets between two readings show nothing. Throttling
 * that shows in this share of a stretch is taken to fill the stretch. */
#define CONTINUOUS_SHARE 0.6
#define THROTTLED_SHARE_OF_JOB 0.15
/* A mean that rounds to two threads or more. */
#define SEVERAL_THREADS 1.5

bool jg_find_cpu_throttled(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_digest *digest = input->digest;
    const struct jg_track *periods = jg_digest_track(digest, JG_CPU_PERIODS, JG_CGROUP);
    const struct jg_track *hits = jg_digest_track(digest, JG_CPU_THROTTLED_PERIODS, JG_CGROUP);
    const struct jg_track *throttled_time =
        jg_digest_track(digest, JG_CPU_THROTTLED_TIME, JG_CGROUP);
    double quota = input->allocated_cores;
    struct jg_curve share = jg_curve_smooth(input, hits), all = jg_curve_smooth(input, periods);
    for (int i = 0; i < input->buckets; i++)
        share.at[i] = all.at[i] > 0 ? share.at[i] / all.at[i] : NAN;
    jg_bucket_set throttled =
        jg_when_at_least(input, share, THROTTLED_PERIODS) &
        jg_when_at_least(input, jg_curve_smooth(input, throttled_time), LEAST_THROTTLED_TIME) &
        jg_when_at_least(input, input->cores_wanted, LEAST_DEMAND * jg_smaller(quota, 1));
    jg_bucket_set span = jg_buckets_fill_gaps(throttled);
    if (jg_buckets_seconds(input, throttled) >= CONTINUOUS_SHARE * jg_buckets_seconds(input, span))
        throttled = span;
    if (!jg_lasts_long_enough(input, throttled, THROTTLED_SHARE_OF_JOB))
        return false;

    double waiting = jg_mean_during(throttled_time, throttled),
           used = jg_mean_during(input->cpu_time, throttled);
    double threads = jg_mean_during(input->runnable, throttled);
    jg_finding_set_span(finding, input, throttled, waiting / (waiting + used));
    double hit_share = jg_mean_during(hits, throttled) / jg_mean_during(periods, throttled);
    jg_finding_set_message(finding,
                           "The CPU quota throttled the job in %s of the scheduler's periods.",
                           jg_format_percent(100 * jg_smaller(hit_share, 1)).text);
    jg_finding_add_evidence(finding, "The job used %s of %s, and waited for %s more.",
                            jg_format_cores(used).text, jg_format_allocated_cores(quota).text,
                            jg_format_cores(waiting).text);
    if (threads >= SEVERAL_THREADS)
        jg_finding_add_evidence(finding, "%.0f threads were ready to run.", threads);
    finding->suggestion = threads >= SEVERAL_THREADS
                              ? "Raise the CPU limit, or run fewer threads: libraries start one "
                                "for each of the machine's cores, whatever the quota."
                              : "Raise the CPU limit.";
    return true;
}
