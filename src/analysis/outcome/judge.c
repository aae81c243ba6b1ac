#include "analysis/outcome/judge.h"

#include <signal.h>
#include <string.h>

#include "analysis/outcome/causes.h"
#include "base/clock.h"
#include "base/units.h"
#include "recording/place.h"

/* Shared filesystems show a file's new time late. */
#define LONGEST_SILENCE_US (15 * JG_SECOND)

static bool was_written_lately(const struct jg_digest *digest)
{
    if (!jg_known(digest->modified_us) || !jg_known(digest->start.unix_us))
        return false;
    /* Both, since copying an old recording gives the file a new time. */
    double now = jg_seconds(jg_clock_us(CLOCK_REALTIME));
    double sampled =
        jg_seconds(digest->start.unix_us) + jg_seconds(jg_or(digest->last_sample_us, 0));
    double gap = jg_larger(jg_seconds(digest->last_gap_us), jg_seconds(digest->start.interval_us));
    double patience = jg_larger(jg_seconds(LONGEST_SILENCE_US), 3 * gap);
    return now - jg_seconds(digest->modified_us) < patience && now - sampled < 60 + patience;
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

/* Returns whether it only repeats what the kind, the code and the signal say. */
static bool tell_of_status(struct jg_outcome *outcome, const struct jg_digest *digest)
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
                                end->block_failed ? "was left by an exception" : "ran to its end");
    else if (end->detached == 1)
        jg_outcome_add_evidence(outcome, "jobgauge was told to stop while the process still ran.");
    else if (digest->has_end)
        jg_outcome_add_evidence(outcome,
                                "Only a process's parent is sure to learn its exit status.");
    else if (outcome->kind == JG_OUTCOME_RUNNING)
        jg_outcome_add_evidence(
            outcome, outcome->certain
                         ? "The jobgauge process that records it is alive."
                         : "Another host or container wrote to the recording a moment ago.");
    else if (outcome->kind == JG_OUTCOME_UNKNOWN)
        jg_outcome_add_evidence(outcome,
                                "The recording has no end: jobgauge was killed, its machine "
                                "stopped, or the file is incomplete.");
    bool is_plain = outcome->kind == JG_OUTCOME_SUCCESS || outcome->kind == JG_OUTCOME_SIGNAL ||
                    ((outcome->kind == JG_OUTCOME_FAILURE || outcome->failure) &&
                     end->exit_code <= JG_SHELL_SIGNAL_BASE);
    return is_plain || (outcome->kind == JG_OUTCOME_RUNNING && outcome->certain);
}

static void tell_of_actions(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    JG_EACH_ITEM (alert, &digest->alerts, const struct jg_alert) {
        if (jg_known(alert->signal) &&
            (alert->signal == SIGTERM ||
             jg_outcome_points_to(outcome, (int)(alert->signal & 0x7f)))) {
            jg_outcome_add_evidence(outcome, "As `--on %s` asked, jobgauge sent %s at %s.",
                                    alert->name, jg_format_signal((int)alert->signal).text,
                                    jg_format_duration(jg_seconds(alert->time_us)).text);
            return;
        }
    }
}

void jg_outcome_find(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    *outcome = (struct jg_outcome){.kind = JG_OUTCOME_UNKNOWN,
                                   .exit_code = digest->end.exit_code,
                                   .signal = digest->end.signal,
                                   .victim_pid = JG_UNKNOWN,
                                   .killed_us = JG_UNKNOWN,
                                   .phase_seconds = NAN,
                                   .certain = true};
    judge_status(outcome, digest);
    /* The first to go wrong names the outcome: a job that lost a worker often hangs to its limit.
     */
    struct jg_outcome timed = *outcome;
    bool ran_out_of_time = jg_judge_time_limit(&timed, digest);
    if (ran_out_of_time && timed.certain && digest->kills.size == 0)
        *outcome = timed;
    else if (!jg_judge_oom_kill(outcome, digest))
        jg_judge_time_limit(outcome, digest);
    else if (ran_out_of_time)
        jg_outcome_add_evidence(outcome, "%s", timed.evidence[0]);
    jg_judge_exceptions(outcome, digest);
    jg_find_phase(outcome, digest);
    bool has_failed = outcome->kind != JG_OUTCOME_SUCCESS && outcome->kind != JG_OUTCOME_RUNNING &&
                      outcome->kind != JG_OUTCOME_UNKNOWN;
    outcome->rank = has_failed ? jg_or(outcome->failure ? outcome->failure->rank : JG_UNKNOWN,
                                       digest->allocation.rank)
                               : JG_UNKNOWN;
    jg_judge_full_shm(outcome, digest);
    tell_of_actions(outcome, digest);
    int index = outcome->evidence_count;
    outcome->obvious_evidence = tell_of_status(outcome, digest) ? index : -1;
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
