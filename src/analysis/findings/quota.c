/* A job that its cgroup's CPU quota holds back. */
#include "analysis/findings/rules.h"

#define THROTTLED_PERIODS 0.25
/* A job that just fills its quota runs out in many periods, but only as they end. */
#define LEAST_HELD_SHARE 0.1
/* Of the quota: a job that wants less is not the one that used it up. */
#define LEAST_DEMAND 0.1
#define THROTTLED_FOR 0.15

bool jg_find_cpu_throttled(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_digest *digest = input->digest;
    const struct jg_track *periods = jg_digest_track(digest, JG_CPU_PERIODS, JG_CGROUP);
    const struct jg_track *hits = jg_digest_track(digest, JG_CPU_THROTTLED_PERIODS, JG_CGROUP);
    const struct jg_track *held = jg_digest_track(digest, JG_CPU_THROTTLED_TIME, JG_CGROUP);
    double quota = jg_real(digest->allocation.centicores) / 100;
    struct jg_curve share = jg_curve_smooth(input, hits), all = jg_curve_smooth(input, periods);
    for (int i = 0; i < input->buckets; i++)
        share.at[i] = all.at[i] > 0 ? share.at[i] / all.at[i] : NAN;
    jg_times throttled =
        jg_when_at_least(input, share, THROTTLED_PERIODS) &
        jg_when_at_least(input, jg_curve_smooth(input, held), LEAST_HELD_SHARE) &
        jg_when_at_least(input, input->demand, LEAST_DEMAND * jg_smaller(quota, 1));
    /* The cgroup is read once a second, so the buckets between two readings show nothing. */
    jg_times span = jg_times_hull(throttled);
    if (jg_times_seconds(input, throttled) >= 0.6 * jg_times_seconds(input, span))
        throttled = span;
    if (!jg_times_last(input, throttled, THROTTLED_FOR))
        return false;

    double waiting = jg_mean_during(held, throttled),
           used = jg_mean_during(input->cpu_time, throttled);
    double threads = jg_mean_during(input->runnable, throttled);
    jg_finding_set_span(finding, input, throttled, waiting / (waiting + used));
    jg_finding_set_message(
        finding, "The CPU quota stopped the job in %.0f%% of its periods.",
        100 * jg_smaller(jg_mean_during(hits, throttled) / jg_mean_during(periods, throttled), 1));
    jg_finding_add_evidence(finding, "It ran on %.2f of %g cores, and was held off %.2f more.",
                            used, quota, waiting);
    if (threads >= 1.5)
        jg_finding_add_evidence(finding, "%.0f threads were ready to run.", threads);
    finding->suggestion =
        threads >= 1.5
            ? "Raise the CPU limit, or run fewer threads: libraries count the machine's cores."
            : "Raise the CPU limit.";
    return true;
}
