/* The time limit and a full /dev/shm. oom.c and exceptions.c have the other causes. */
#include "analysis/outcome/causes.h"

#include <signal.h>

#include "analysis/summary/peak.h"
#include "base/clock.h"
#include "base/units.h"

/* Slurm looks at the clock twice a minute and can be told to allow more. Later than this, the limit
 * must have been extended. */
#define LATEST_SECONDS 900.0
#define PROMPT_SECONDS 120.0
/* The time between a scheduler's SIGTERM and its SIGKILL is seldom longer. */
#define GRACE_SECONDS 330.0
#define FULL_SHM_SHARE 0.98

static bool is_farewell(int64_t signal)
{
    return signal == SIGTERM || signal == SIGXCPU || signal == SIGUSR2 || signal == SIGKILL;
}

bool jg_judge_time_limit(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_allocation *allocation = &digest->allocation;
    double deadline = jg_seconds(allocation->ends_unix_us) - jg_seconds(digest->start.unix_us);
    double end = jg_seconds(jg_digest_wall_us(digest));
    /* A scheduler counts in seconds; a limit that the user gave began before we did. */
    bool is_exact = allocation->time_kind == JG_LIMIT_REQUESTED;
    double slack =
        jg_larger(jg_smaller(jg_seconds(allocation->time_us) / 20, 60), is_exact ? 1.5 : 0);

    int64_t signal = jg_outcome_points_to(outcome, SIGTERM)   ? SIGTERM
                     : jg_outcome_points_to(outcome, SIGKILL) ? SIGKILL
                                                              : outcome->signal;
    double at = end;
    for (size_t i = JG_ITEM_COUNT(&digest->signals, struct jg_signal); i-- > 0;) {
        const struct jg_signal *got = &JG_ITEMS(&digest->signals, struct jg_signal)[i];
        double time = jg_seconds(got->time_us);
        if (is_farewell(got->signal) && time >= deadline - slack && end - time < GRACE_SECONDS) {
            signal = got->signal;
            at = time;
        }
    }
    bool vanished = outcome->kind == JG_OUTCOME_UNKNOWN && !digest->has_end;
    if (outcome->kind == JG_OUTCOME_RUNNING || !(is_farewell(signal) || vanished) ||
        !(at >= deadline - slack &&
          at <= deadline + (is_exact ? LATEST_SECONDS
                                     : jg_larger(slack, 1) +
                                           (signal == SIGTERM ? 0 : jg_smaller(deadline, 35)))))
        return false;

    outcome->kind = JG_OUTCOME_TIME_LIMIT;
    outcome->certain = is_farewell(signal) && at >= deadline - (is_exact ? 1.5 : 0.05) &&
                       at <= deadline + PROMPT_SECONDS;
    jg_outcome_add_evidence(
        outcome, "%s %s %s %s the time limit%s%s (%s).",
        is_farewell(signal) ? jg_format_signal((int)signal).text : "The recording",
        is_farewell(signal) ? "came" : "stops",
        jg_format_duration(at > deadline ? at - deadline : deadline - at).text,
        at >= deadline ? "after" : "before", jg_known(allocation->time_us) ? " of " : "",
        jg_known(allocation->time_us) ? jg_format_duration(jg_seconds(allocation->time_us)).text
                                      : "",
        allocation->time_source);
    return true;
}

void jg_judge_full_shm(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_track *used = jg_digest_track(digest, JG_SHM_USED, JG_HOST);
    double size = jg_digest_track(digest, JG_SHM_SIZE, JG_HOST)->last;
    double peak = jg_digest_track(digest, JG_MEMORY_PEAK, JG_TREE)->high;
    double sampled = jg_digest_track(digest, JG_MEMORY, JG_TREE)->high;
    bool bus_error = jg_outcome_points_to(outcome, SIGBUS);
    bool failed = outcome->kind == JG_OUTCOME_FAILURE || outcome->kind == JG_OUTCOME_SIGNAL;
    bool was_full = used->high >= size * FULL_SHM_SHARE;
    /* A segment that has no name is gone with its process, and may have filled between samples. */
    bool could_have_filled = used->high + (peak - sampled) >= size * FULL_SHM_SHARE;
    double own =
        jg_bytes_beside_peak(digest) + jg_digest_track(digest, JG_MEMORY_SHARED, JG_TREE)->high;
    /* Its file may have come and gone unseen, if it wrote enough to fill the room. */
    double room = size - used->first;
    bool wrote_enough =
        room > 0 && jg_digest_track(digest, JG_IO_WRITTEN, JG_TREE)->high >= room * FULL_SHM_SHARE;
    bool has_part = failed ? own > 0 || wrote_enough : own >= size / 4;
    outcome->filled_shm = bus_error ? could_have_filled || was_full : was_full && has_part;
    if (!outcome->filled_shm)
        return;
    jg_outcome_add_evidence(
        outcome,
        "/dev/shm %s, at %s. A process that touches shared memory for which there "
        "is no room there dies of SIGBUS.",
        was_full ? "was full" : "probably filled between samples", jg_format_size(size).text);
    jg_outcome_add_evidence(outcome,
                            "Enlarge it: `docker run --shm-size`, or in Kubernetes an emptyDir "
                            "with `medium: Memory`.");
}
