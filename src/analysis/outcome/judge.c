#include "analysis/outcome/judge.h"

#include <signal.h>
#include <string.h>

#include "analysis/outcome/causes.h"
#include "base/clock.h"
#include "base/units.h"
#include "recording/place.h"

/* A recording from another host counts as running until it has been silent for this long and for
 * this many samples. Shared filesystems show a file's new time late. */
#define LONGEST_SILENCE_SECONDS 15.0
#define MOST_MISSED_SAMPLES 3
/* The time of the last sample is by the other host's clock, which may be off by this much. */
#define CLOCK_SKEW_SECONDS 60.0

static bool was_written_lately(const struct jg_digest *digest)
{
    if (!jg_known(digest->modified_us) || !jg_known(digest->start.unix_us))
        return false;
    /* The last sample must be recent too, since copying an old recording gives it a new time. */
    double now = jg_seconds(jg_clock_us(CLOCK_REALTIME));
    double sampled =
        jg_seconds(digest->start.unix_us) + jg_seconds(jg_or(digest->last_sample_us, 0));
    double gap = jg_larger(jg_seconds(digest->last_gap_us), jg_seconds(digest->start.interval_us));
    double patience = jg_larger(LONGEST_SILENCE_SECONDS, MOST_MISSED_SAMPLES * gap);
    return now - jg_seconds(digest->modified_us) < patience &&
           now - sampled < CLOCK_SKEW_SECONDS + patience;
}

static void judge_status(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    outcome->kind = jg_outcome_of_status(&digest->end);
    if (digest->has_end)
        return;
    enum jg_liveness liveness = jg_watcher_liveness(&digest->start);
    outcome->certain = liveness == JG_WATCHER_ALIVE;
    if (outcome->certain || (liveness == JG_WATCHER_ELSEWHERE && was_written_lately(digest)))
        outcome->kind = JG_OUTCOME_RUNNING;
}

/* Returns whether the sentence only repeats the outcome's kind, exit code and signal. */
static bool add_status_evidence(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_end *end = &digest->end;
    if (jg_known(end->exec_errno))
        jg_outcome_add_evidence(outcome, "The command could not be started: %s.",
                                strerror((int)end->exec_errno));
    else if (jg_known(end->signal))
        jg_outcome_add_evidence(outcome, "The command was ended by %s.",
                                jg_format_signal((int)end->signal).text);
    else if (end->exit_code > JG_SHELL_SIGNAL_BASE &&
             end->exit_code <= JG_SHELL_SIGNAL_BASE + SIGSYS)
        jg_outcome_add_evidence(
            outcome, "The command exited with code %lld, as a shell does when %s ends its child.",
            (long long)end->exit_code,
            jg_format_signal((int)end->exit_code - JG_SHELL_SIGNAL_BASE).text);
    else if (jg_known(end->exit_code))
        jg_outcome_add_evidence(outcome, "The command exited with code %lld.",
                                (long long)end->exit_code);
    else if (jg_known(end->block_failed))
        jg_outcome_add_evidence(outcome, "The tracked block %s.",
                                end->block_failed ? "raised an exception" : "ran to its end");
    else if (end->detached == 1)
        jg_outcome_add_evidence(outcome, "jobgauge was told to stop while the process still ran.");
    else if (digest->has_end && !jg_known(outcome->stopped_us))
        jg_outcome_add_evidence(
            outcome, "The exit status is unknown, because jobgauge was not the process's parent.");
    else if (outcome->kind == JG_OUTCOME_RUNNING)
        jg_outcome_add_evidence(
            outcome, outcome->certain
                         ? "The jobgauge process that records the job is alive."
                         : "Another host or container wrote to the recording a moment ago.");
    else if (outcome->kind == JG_OUTCOME_UNKNOWN)
        jg_outcome_add_evidence(outcome,
                                "The recording has no end: jobgauge was killed, its machine "
                                "stopped, or the file is incomplete.");
    bool is_plain = outcome->kind == JG_OUTCOME_SUCCESS ||
                    (outcome->kind == JG_OUTCOME_SIGNAL && !outcome->lost_worker) ||
                    ((outcome->kind == JG_OUTCOME_FAILURE || outcome->failure) &&
                     end->exit_code <= JG_SHELL_SIGNAL_BASE);
    return is_plain || (outcome->kind == JG_OUTCOME_RUNNING && outcome->certain);
}

static void add_alert_action_evidence(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_alert *alert = jg_find_ending_alert(outcome, digest);
    if (alert)
        jg_outcome_add_evidence(outcome, "As `--on %s` asked, jobgauge sent %s at %s.", alert->name,
                                jg_format_signal((int)alert->signal).text,
                                jg_format_duration(jg_seconds(alert->time_us)).text);
}

/* A job that was told to stop, or ran out of time, has no rank to blame. */
static int64_t rank_to_blame(const struct jg_outcome *outcome, const struct jg_digest *digest)
{
    bool has_failed = outcome->kind != JG_OUTCOME_SUCCESS && outcome->kind != JG_OUTCOME_RUNNING &&
                      outcome->kind != JG_OUTCOME_UNKNOWN && outcome->kind != JG_OUTCOME_TIME_LIMIT;
    if (!has_failed || jg_known(outcome->stopped_us))
        return JG_UNKNOWN;
    return jg_or(outcome->failure ? outcome->failure->rank : JG_UNKNOWN, digest->allocation.rank);
}

void jg_outcome_find(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    *outcome = (struct jg_outcome){.kind = JG_OUTCOME_UNKNOWN,
                                   .exit_code = digest->end.exit_code,
                                   .signal = digest->end.signal,
                                   .victim_pid = JG_UNKNOWN,
                                   .killed_us = JG_UNKNOWN,
                                   .crashed_us = JG_UNKNOWN,
                                   .stopped_us = JG_UNKNOWN,
                                   .phase_seconds = NAN,
                                   .certain = true};
    judge_status(outcome, digest);
    jg_find_stop(outcome, digest);
    /* The earlier cause wins: a job that lost a worker to an OOM kill often hangs to its limit. */
    struct jg_outcome timed = *outcome;
    bool ran_out_of_time = jg_judge_time_limit(&timed, digest);
    if (ran_out_of_time && timed.certain && digest->kills.size == 0)
        *outcome = timed;
    else if (!jg_judge_oom_kill(outcome, digest))
        jg_judge_time_limit(outcome, digest);
    else if (ran_out_of_time)
        jg_outcome_add_evidence(outcome, "%s", timed.evidence[0]);
    jg_judge_exceptions(outcome, digest);
    jg_judge_crash(outcome, digest);
    jg_judge_stop(outcome, digest);
    jg_judge_system_limits(outcome, digest);
    jg_find_last_phase(outcome, digest);
    jg_find_where(outcome, digest);
    outcome->rank = rank_to_blame(outcome, digest);
    jg_judge_full_shm(outcome, digest);
    add_alert_action_evidence(outcome, digest);
    int index = outcome->evidence_count;
    bool is_obvious = add_status_evidence(outcome, digest);
    outcome->obvious_evidence = is_obvious && index < outcome->evidence_count ? index : -1;
}

int jg_outcome_read_kind(enum jg_outcome_kind *kind, const char *path, struct jg_error *error)
{
    JG_AUTO_DIGEST digest = NULL;
    int status = jg_digest_read(&digest, path, error);
    if (status < 0)
        return status;
    struct jg_outcome outcome;
    jg_outcome_find(&outcome, digest);
    *kind = outcome.kind;
    return 0;
}
