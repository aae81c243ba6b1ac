/* Whether the job failed because one of its other processes died of a signal, as a worker does of
 * SIGSEGV. What its parent then raises is only the consequence. */
#include <signal.h>

#include "analysis/outcome/causes.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

/* PyTorch's DataLoader takes 5 s to notice a dead worker, and gives each other one as long. */
#define FOLLOWING_SECONDS 15.0
/* A launcher gives the other ranks a while to end after one has failed. */
#define AFTERMATH_SECONDS 120.0

/* What Python and its libraries raise when the process at the other end has gone. */
static const char *const exceptions_of_loss[] = {
    "BrokenPipeError",        "BrokenProcessPool",      "CalledProcessError",    "ChildFailedError",
    "ConnectionRefusedError", "ConnectionResetError",   "DistNetworkError",      "EOFError",
    "KilledWorker",           "ProcessExitedException", "TerminatedWorkerError", "WorkerLostError",
};
static const char *const phrases_of_loss[] = {
    "exited unexpectedly",
    "killed by signal",
    "connection closed by peer",
    "connection reset by peer",
    "died",
};

bool jg_failure_tells_of_loss(const struct jg_failure *failure)
{
    for (size_t i = 0; i < JG_COUNT(exceptions_of_loss); i++) {
        if (strcmp(failure->exception, exceptions_of_loss[i]) == 0)
            return true;
    }
    for (size_t i = 0; i < JG_COUNT(phrases_of_loss); i++) {
        if (strcasestr(failure->message, phrases_of_loss[i]))
            return true;
    }
    return false;
}

static double seconds_before_end(const struct jg_process_death *death,
                                 const struct jg_digest *digest)
{
    return jg_seconds(jg_digest_run_us(digest)) -
           jg_seconds(jg_run_time_us(&digest->suspensions, death->time_us));
}

/* The first in the job's last `seconds`. A fault explains more than SIGKILL, with which a parent
 * may clear up after it. */
static const struct jg_process_death *find_crash(const struct jg_buffer *deaths,
                                                 const struct jg_digest *digest, double seconds,
                                                 int64_t before_us)
{
    const struct jg_process_death *first = NULL;
    JG_EACH_ITEM (death, deaths, const struct jg_process_death) {
        bool is_fault = jg_signal_is_crash(death->signal);
        if ((!is_fault && death->signal != SIGKILL) || death->time_us >= before_us ||
            !(seconds_before_end(death, digest) <= seconds))
            continue;
        bool is_weaker = first && (first->signal == SIGKILL || first->signal == SIGABRT);
        if (!first || death->time_us <= first->after_us ||
            (is_weaker && is_fault && death->signal != SIGABRT && death->after_us < first->time_us))
            first = death;
    }
    /* Python's report of it has no name. */
    JG_EACH_ITEM (death, deaths, const struct jg_process_death)
        first = first && !first->name[0] && death->pid == first->pid ? death : first;
    return first;
}

/* A rank aborts, or is killed, when one of its kind has failed. */
static bool follows_a_peer(const struct jg_process_death *crash, const struct jg_buffer *deaths)
{
    JG_EACH_ITEM (death, deaths, const struct jg_process_death) {
        if (death->pid != crash->pid && death->time_us <= crash->after_us &&
            strcmp(death->name, crash->name) == 0 &&
            jg_seconds(crash->time_us) - jg_seconds(death->time_us) < AFTERMATH_SECONDS)
            return true;
    }
    return false;
}

/* A pool or a launcher that has lost a process asks the others to end. */
static bool were_peers_ended(const struct jg_process_death *crash, const struct jg_buffer *deaths)
{
    JG_EACH_ITEM (death, deaths, const struct jg_process_death) {
        if (death->signal == SIGTERM && death->time_us >= crash->time_us &&
            strcmp(death->name, crash->name) == 0)
            return true;
    }
    return false;
}

static bool was_killed_alone(const struct jg_process_death *crash, const struct jg_buffer *deaths)
{
    JG_EACH_ITEM (death, deaths, const struct jg_process_death) {
        if (death->signal == SIGKILL && death->pid != crash->pid &&
            death->time_us >= crash->time_us)
            return false;
    }
    return crash->peers_left > 0;
}

static bool is_the_cause(const struct jg_process_death *crash, const struct jg_outcome *outcome,
                         const struct jg_buffer *deaths, const struct jg_digest *digest)
{
    const struct jg_failure *failure = outcome->failure;
    if (failure && strcmp(failure->kind, "exit") != 0)
        return jg_failure_tells_of_loss(failure) && failure->time_us >= crash->after_us;
    if (seconds_before_end(crash, digest) > FOLLOWING_SECONDS ||
        ((crash->signal == SIGABRT || crash->signal == SIGKILL) && follows_a_peer(crash, deaths)))
        return false;
    /* A program that fails for its own reasons may well kill all its helpers as it goes. */
    return crash->signal != SIGKILL || were_peers_ended(crash, deaths) ||
           was_killed_alone(crash, deaths);
}

static void add_evidence(struct jg_outcome *outcome, const struct jg_process_death *crash)
{
    jg_outcome_add_evidence(outcome, "At %s %s (pid %lld) died of %s.",
                            jg_format_duration(jg_seconds(crash->time_us)).text,
                            crash->name[0] ? crash->name : "a worker", (long long)crash->pid,
                            jg_format_signal((int)crash->signal).text);
}

/* For a crash that is not the verdict, and so has no place in the outcome. */
static void add_place(struct jg_outcome *outcome, const struct jg_process_death *crash,
                      const struct jg_digest *digest)
{
    jg_stack stack = 0;
    JG_EACH_ITEM (failure, &digest->marks.failures, const struct jg_failure)
        stack = jg_failure_is_crash(failure) && failure->pid == crash->pid ? failure->stack : stack;
    if (stack)
        jg_outcome_add_evidence(outcome, "That process was at %s.",
                                jg_format_place(&digest->code.table, stack).text);
}

static void judge(struct jg_outcome *outcome, const struct jg_buffer *deaths,
                  const struct jg_digest *digest)
{
    const struct jg_failure *failure = outcome->failure;
    if (jg_known(outcome->stopped_us) || outcome->kind == JG_OUTCOME_TIME_LIMIT) {
        /* A pool whose worker has died may wait for ever. */
        const struct jg_process_death *earlier = find_crash(
            deaths, digest, INFINITY, jg_or(outcome->stopped_us, jg_digest_wall_us(digest)));
        if (earlier && earlier->signal != SIGKILL && outcome->kind != JG_OUTCOME_OOM_KILL) {
            add_evidence(outcome, earlier);
            add_place(outcome, earlier, digest);
        }
        return;
    }
    bool has_failed = outcome->kind == JG_OUTCOME_FAILURE || outcome->signal == SIGPIPE ||
                      (outcome->kind == JG_OUTCOME_UNKNOWN && failure);
    const struct jg_process_death *crash = find_crash(deaths, digest, FOLLOWING_SECONDS, INT64_MAX);
    crash = crash ? crash : find_crash(deaths, digest, AFTERMATH_SECONDS, INT64_MAX);
    if (!has_failed || !crash)
        return;
    /* A shell's exit code names the signal already. */
    bool is_in_status = jg_outcome_died_of(outcome, (int)crash->signal);
    if (is_in_status || !is_the_cause(crash, outcome, deaths, digest)) {
        add_evidence(outcome, crash);
        if (is_in_status && !failure)
            outcome->victim_pid = crash->pid;
        else
            add_place(outcome, crash, digest);
        return;
    }
    bool has_exception = failure && strcmp(failure->kind, "exit") != 0;
    if (has_exception)
        outcome->evidence_count = 0;
    add_evidence(outcome, crash);
    if (has_exception)
        jg_outcome_add_evidence(outcome, "The %s of pid %lld followed from that.",
                                failure->exception, (long long)failure->pid);
    outcome->kind = JG_OUTCOME_SIGNAL;
    outcome->signal = crash->signal;
    outcome->certain = has_exception || were_peers_ended(crash, deaths);
    outcome->lost_worker = true;
    outcome->victim_pid = crash->pid;
    outcome->crashed_us = jg_or(crash->after_us, 0);
    outcome->failure = NULL;
}

/* A process reports its own crash, even if it lived too briefly for the recorder to see it end. A
 * status that somebody saw counts for more: a JVM answers SIGSEGV with SIGABRT. */
static void add_reported_crash(struct jg_buffer *deaths, const struct jg_failure *failure)
{
    bool is_known = false;
    JG_EACH_ITEM (death, deaths, struct jg_process_death) {
        if (death->pid != failure->pid ||
            fabs(jg_seconds(death->time_us) - jg_seconds(failure->time_us)) > AFTERMATH_SECONDS)
            continue;
        is_known = true;
        if (!death->name[0])
            jg_text_copy(death->name, sizeof death->name, failure->message);
    }
    int64_t time_us = jg_clamp(failure->time_us, 0, JG_LATEST_TIME_US);
    struct jg_process_death death = {.after_us = time_us,
                                     .time_us = time_us,
                                     .pid = failure->pid,
                                     .signal = failure->signal,
                                     .exit_code = JG_UNKNOWN};
    jg_text_copy(death.name, sizeof death.name, failure->message);
    if (!is_known)
        jg_buffer_add(deaths, &death, sizeof death);
}

void jg_judge_crash(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    JG_AUTO_BUFFER deaths = {0};
    JG_EACH_ITEM (death, &digest->deaths, const struct jg_process_death)
        jg_buffer_add(&deaths, death, sizeof *death);
    JG_EACH_ITEM (failure, &digest->marks.failures, const struct jg_failure) {
        if (jg_failure_is_crash(failure) && failure->pid != digest->start.pid)
            add_reported_crash(&deaths, failure);
    }
    judge(outcome, &deaths, digest);
}
