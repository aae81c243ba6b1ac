/* Whether the job was ended for reaching its time limit. */
#include <signal.h>

#include "analysis/outcome/causes.h"
#include "base/clock.h"
#include "base/units.h"

/* A signal counts from this share of the limit before the deadline, and a minute at most: whoever
 * enforces the limit started its clock before jobgauge did. */
#define SLACK_SHARE 0.05
#define MOST_SLACK_SECONDS 60.0
/* How well the deadline is known. A scheduler gives it in whole seconds. */
#define SCHEDULER_PRECISION_SECONDS 1.5
#define GIVEN_PRECISION_SECONDS 0.05
/* Slurm looks at the clock twice a minute and can be told to allow more. Later than this, the limit
 * must have been extended. */
#define SCHEDULER_LATEST_SECONDS 900.0
/* A limit given with --time-limit is enforced at once, by a tool such as timeout. SIGKILL may
 * follow its SIGTERM after the usual 30 s. */
#define GIVEN_LATEST_SECONDS 1.0
#define GIVEN_GRACE_SECONDS 35.0
/* A signal later than this after the deadline leaves the verdict uncertain. */
#define PROMPT_SECONDS 120.0

/* In seconds since the job began. */
struct ending {
    int64_t signal;
    double seconds;
};

/* The signals with which schedulers end a job that is out of time. */
static bool is_time_limit_signal(int64_t signal)
{
    return signal == SIGTERM || signal == SIGXCPU || signal == SIGUSR2 || signal == SIGKILL;
}

/* The first such signal from `earliest` on that the job did not long survive; else its end. */
static struct ending find_ending(const struct jg_outcome *outcome, const struct jg_digest *digest,
                                 double earliest)
{
    double end = jg_seconds(jg_digest_wall_us(digest));
    JG_EACH_ITEM (got, &digest->signals, const struct jg_signal) {
        double time = jg_seconds(got->time_us);
        if (is_time_limit_signal(got->signal) && time >= earliest &&
            end - time < JG_LONGEST_GRACE_SECONDS)
            return (struct ending){got->signal, time};
    }
    int64_t signal = jg_outcome_died_of(outcome, SIGTERM)   ? SIGTERM
                     : jg_outcome_died_of(outcome, SIGKILL) ? SIGKILL
                                                            : outcome->signal;
    return (struct ending){signal, end};
}

static void add_evidence(struct jg_outcome *outcome, const struct jg_allocation *allocation,
                         struct ending ending, double deadline)
{
    bool has_signal = is_time_limit_signal(ending.signal),
         has_length = jg_known(allocation->time_us);
    double late = ending.seconds - deadline;
    jg_outcome_add_evidence(
        outcome, "%s %s %s %s the time limit%s%s (%s).",
        has_signal ? jg_format_signal((int)ending.signal).text : "The recording",
        has_signal ? "came" : "stops", jg_format_duration(fabs(late)).text,
        late >= 0 ? "after" : "before", has_length ? " of " : "",
        has_length ? jg_format_duration(jg_seconds(allocation->time_us)).text : "",
        allocation->time_source);
}

static bool judge_by_deadline(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_allocation *allocation = &digest->allocation;
    double deadline = jg_seconds(allocation->ends_unix_us) - jg_seconds(digest->start.unix_us);
    bool is_schedulers = allocation->time_kind == JG_LIMIT_REQUESTED;
    double slack = jg_smaller(SLACK_SHARE * jg_seconds(allocation->time_us), MOST_SLACK_SECONDS);
    if (is_schedulers)
        slack = jg_larger(slack, SCHEDULER_PRECISION_SECONDS);

    struct ending ending = find_ending(outcome, digest, deadline - slack);
    double grace = ending.signal == SIGTERM ? 0 : jg_smaller(deadline, GIVEN_GRACE_SECONDS);
    double most_late =
        is_schedulers ? SCHEDULER_LATEST_SECONDS : jg_larger(slack, GIVEN_LATEST_SECONDS) + grace;
    bool is_near_deadline =
        ending.seconds >= deadline - slack && ending.seconds <= deadline + most_late;
    bool has_signal = is_time_limit_signal(ending.signal);
    bool vanished = outcome->kind == JG_OUTCOME_UNKNOWN &&
                    (!digest->has_end || outcome->stop_reason == JG_STOP_SCRIPT_ENDED);
    if (outcome->kind == JG_OUTCOME_RUNNING || !(has_signal || vanished) || !is_near_deadline)
        return false;

    double precision = is_schedulers ? SCHEDULER_PRECISION_SECONDS : GIVEN_PRECISION_SECONDS;
    outcome->kind = JG_OUTCOME_TIME_LIMIT;
    outcome->certain = has_signal && ending.seconds >= deadline - precision &&
                       ending.seconds <= deadline + PROMPT_SECONDS;
    add_evidence(outcome, allocation, ending, deadline);
    return true;
}

bool jg_judge_time_limit(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_alert *alert = jg_find_ending_alert(outcome, digest);
    bool is_by_alert =
        alert && outcome->was_stopped_by_alert && strcmp(alert->name, "time-limit") == 0;
    enum jg_stop_reason reason = outcome->stop_reason;
    struct jg_outcome timed = *outcome;
    bool is_near = !outcome->was_stopped_by_alert && judge_by_deadline(&timed, digest);
    if (is_near && (reason == JG_STOP_UNEXPLAINED || reason == JG_STOP_SCRIPT_ENDED ||
                    reason == JG_STOP_TIME_LIMIT))
        *outcome = timed;
    else if (is_by_alert)
        jg_outcome_add_evidence(outcome, "At %s: %s",
                                jg_format_duration(jg_seconds(alert->time_us)).text,
                                alert->message);
    else if (reason == JG_STOP_TIME_LIMIT)
        jg_outcome_add_evidence(outcome, "Slurm says that the job reached its time limit.");
    else
        return false;
    outcome->kind = JG_OUTCOME_TIME_LIMIT;
    outcome->certain |= is_by_alert || reason == JG_STOP_TIME_LIMIT;
    outcome->stop_reason = reason == JG_STOP_TIME_LIMIT ? reason : JG_STOP_UNEXPLAINED;
    return true;
}
