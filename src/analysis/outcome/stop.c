/* Whether the job ended because it was told to: by a person, a scheduler or an alert's action. */
#include <signal.h>

#include "analysis/outcome/causes.h"
#include "base/clock.h"
#include "base/units.h"

/* A job that exits this soon after a signal has surely obeyed it. One that takes longer may have
 * saved a checkpoint, or have gone on to finish its work. It is taken to have obeyed if it ends in
 * a usual grace time, and had run for longer before the signal than after. */
#define PROMPT_SECONDS 5.0
/* SIGKILL follows SIGTERM after 30 s, by `--on ALERT=stop` and by most schedulers' default. */
#define USUAL_GRACE_SECONDS 35.0
/* A recording that goes on for less after a signal does not show that the job survived it. */
#define SURVIVED_SECONDS 2.0
/* The recorder may learn of a signal this much later than of the exception that it causes. */
#define SIGNAL_LAG_SECONDS 0.1
/* As in a wait status. A damaged recording may hold any number. */
#define SIGNAL_MASK 0x7f

static double run_seconds_until(const struct jg_digest *digest, int64_t time_us)
{
    return jg_seconds(jg_run_time_us(&digest->suspensions, time_us));
}

static double run_seconds_after(const struct jg_digest *digest, int64_t time_us)
{
    return jg_seconds(jg_digest_run_us(digest)) - run_seconds_until(digest, time_us);
}

/* As by sbatch --signal=USR1@600, on which a job saves a checkpoint and exits. */
static bool warns_of_time_limit(const struct jg_digest *digest, int64_t signal, int64_t time_us)
{
    const struct jg_allocation *allocation = &digest->allocation;
    double left = jg_seconds(allocation->ends_unix_us) - jg_seconds(digest->start.unix_us) -
                  jg_seconds(time_us);
    return (signal == SIGUSR1 || signal == SIGUSR2) &&
           allocation->time_kind == JG_LIMIT_REQUESTED &&
           left <= jg_seconds(allocation->time_us) / 2;
}

static bool has_ended_by(const struct jg_outcome *outcome, const struct jg_digest *digest,
                         int64_t signal, int64_t time_us)
{
    bool is_warning = warns_of_time_limit(digest, signal, time_us);
    /* A scheduler's SIGKILL would have come before a job could go on to finish. */
    bool may_go_on = jg_outcome_of_status(&digest->end) == JG_OUTCOME_SUCCESS &&
                     !(signal == SIGTERM && digest->allocation.scheduler[0]);
    double longest =
        signal == SIGTERM || is_warning ? JG_LONGEST_GRACE_SECONDS : USUAL_GRACE_SECONDS;
    double grace = jg_larger(jg_smaller(run_seconds_until(digest, time_us), longest),
                             may_go_on ? PROMPT_SECONDS : USUAL_GRACE_SECONDS);
    return outcome->kind != JG_OUTCOME_RUNNING && signal > 0 &&
           run_seconds_after(digest, time_us) <= grace &&
           (jg_signal_asks_to_end(signal) || is_warning ||
            jg_outcome_died_of(outcome, (int)(signal & SIGNAL_MASK)));
}

const struct jg_alert *jg_find_ending_alert(const struct jg_outcome *outcome,
                                            const struct jg_digest *digest)
{
    JG_EACH_ITEM (alert, &digest->alerts, const struct jg_alert) {
        bool has_stopped = alert->signal == SIGTERM && outcome->kind != JG_OUTCOME_RUNNING &&
                           run_seconds_after(digest, alert->time_us) <= USUAL_GRACE_SECONDS;
        if (has_stopped || has_ended_by(outcome, digest, alert->signal, alert->time_us))
            return alert;
    }
    return NULL;
}

static const struct jg_signal *find_ending_signal(const struct jg_outcome *outcome,
                                                  const struct jg_digest *digest)
{
    bool has_exited = jg_known(digest->end.exit_code) && !jg_outcome_died_of(outcome, SIGKILL);
    JG_EACH_ITEM (got, &digest->signals, const struct jg_signal) {
        if (got->is_from_job != 1 && !(got->is_ignored == 1 && has_exited) &&
            has_ended_by(outcome, digest, got->signal, got->time_us))
            return got;
    }
    return NULL;
}

void jg_find_stop(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    if (outcome->kind == JG_OUTCOME_RUNNING || digest->end.detached == 1)
        return;
    const struct jg_alert *alert = jg_find_ending_alert(outcome, digest);
    const struct jg_signal *got = find_ending_signal(outcome, digest);
    outcome->stopped_us = got ? got->time_us : JG_UNKNOWN;
    /* A script may end without waiting for a command that is about to end by itself. */
    bool has_reason =
        digest->stop_reason == JG_STOP_SCRIPT_ENDED
            ? got || outcome->kind == JG_OUTCOME_UNKNOWN || outcome->kind == JG_OUTCOME_SIGNAL
            : digest->stop_reason != JG_STOP_UNEXPLAINED;
    if (has_reason) {
        outcome->stop_reason = digest->stop_reason;
        outcome->stopped_us = jg_or(outcome->stopped_us, digest->stop_us);
    }
    if (alert && (!jg_known(outcome->stopped_us) || alert->time_us <= outcome->stopped_us)) {
        outcome->stopped_us = alert->time_us;
        outcome->was_stopped_by_alert = true;
    }
}

static bool had_failed_before(const struct jg_outcome *outcome)
{
    const struct jg_failure *failure = outcome->failure;
    return outcome->kind == JG_OUTCOME_OOM_KILL ||
           (failure && failure->is_fatal == 1 && strcmp(failure->kind, "exit") != 0 &&
            strcmp(failure->exception, "KeyboardInterrupt") != 0 &&
            jg_seconds(failure->time_us) < jg_seconds(outcome->stopped_us) - SIGNAL_LAG_SECONDS);
}

static void add_reason_evidence(struct jg_outcome *outcome)
{
    static const char *const sentences[JG_STOP_REASONS] = {
        [JG_STOP_CANCELLED] = "Slurm says that the job was cancelled.",
        [JG_STOP_PREEMPTED] = "Slurm says that the job was preempted, to make room for another.",
        [JG_STOP_REQUEUED] = "Slurm says that the job was requeued.",
        [JG_STOP_NODE_FAILURE] = "Slurm says that a node of the job has failed.",
    };
    if (outcome->stop_reason == JG_STOP_SCRIPT_ENDED)
        jg_outcome_add_evidence(outcome,
                                "The batch script ended while the command ran, as it does when the "
                                "job is cancelled, and Slurm kills what is left. Put `exec` before "
                                "`jobgauge`, so that the command has time to end.");
    else if (sentences[outcome->stop_reason])
        jg_outcome_add_evidence(outcome, "%s", sentences[outcome->stop_reason]);
}

/* jobgauge was killed with the job, and so never saw its status. */
static void judge_without_status(struct jg_outcome *outcome, const struct jg_digest *digest,
                                 const struct jg_signal *got)
{
    bool has_survived =
        !got || got->is_ignored == 1 || run_seconds_after(digest, got->time_us) > SURVIVED_SECONDS;
    outcome->kind = JG_OUTCOME_SIGNAL;
    outcome->signal = has_survived ? SIGKILL : got->signal;
    outcome->certain = false;
    jg_outcome_add_evidence(outcome, "jobgauge did not live to see the command's exit status.");
}

/* Slurm's SIGKILL can follow the death of the script's shell before anything is written of it. */
static void judge_vanished_script(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_allocation *allocation = &digest->allocation;
    if (outcome->kind != JG_OUTCOME_UNKNOWN || digest->has_end || allocation->is_batch != 1 ||
        strcmp(allocation->scheduler, "slurm") != 0 || jg_known(allocation->step_id))
        return;
    outcome->stopped_us = jg_digest_wall_us(digest);
    judge_without_status(outcome, digest, NULL);
    jg_outcome_add_evidence(
        outcome,
        "Slurm kills a script's commands without warning when the job is cancelled or preempted, "
        "unless they were started with `exec` or `srun`. A failure of the node looks the same.");
}

void jg_judge_stop(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    if (!jg_known(outcome->stopped_us)) {
        judge_vanished_script(outcome, digest);
        return;
    }
    if (had_failed_before(outcome)) {
        add_reason_evidence(outcome);
        outcome->stopped_us = JG_UNKNOWN;
        outcome->stop_reason = JG_STOP_UNEXPLAINED;
        outcome->was_stopped_by_alert = false;
        return;
    }
    if (outcome->kind == JG_OUTCOME_TIME_LIMIT)
        return;
    const struct jg_signal *got = find_ending_signal(outcome, digest);
    bool is_explained =
        outcome->was_stopped_by_alert || outcome->stop_reason != JG_STOP_UNEXPLAINED;
    if (got && !outcome->was_stopped_by_alert)
        jg_outcome_add_evidence(outcome, "At %s the job was sent %s from outside.",
                                jg_format_duration(jg_seconds(got->time_us)).text,
                                jg_format_signal((int)got->signal).text);
    add_reason_evidence(outcome);
    if (outcome->kind == JG_OUTCOME_SUCCESS) {
        outcome->kind = JG_OUTCOME_INTERRUPTED;
        outcome->certain =
            is_explained || run_seconds_after(digest, outcome->stopped_us) <= PROMPT_SECONDS;
    } else if (outcome->kind == JG_OUTCOME_UNKNOWN &&
               (outcome->stop_reason != JG_STOP_UNEXPLAINED || (got && !digest->has_end))) {
        judge_without_status(outcome, digest, got);
    }
}
