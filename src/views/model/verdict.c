/* How a job ended, in words. */
#include <stdio.h>

#include "base/text.h"
#include "views/model/reached_limit.h"
#include "views/model/sentences.h"

enum {
    PHASE_CHARACTERS = 48
};

/* What the scheduler did to the job, or NULL. */
static const char *name_stop(const struct jg_outcome *outcome)
{
    static const char *const words[JG_STOP_REASONS] = {
        [JG_STOP_CANCELLED] = "cancelled",
        [JG_STOP_PREEMPTED] = "preempted",
        [JG_STOP_REQUEUED] = "requeued",
        [JG_STOP_NODE_FAILURE] = "ended by a node failure",
    };
    return words[outcome->stop_reason];
}

static void add_status_or_cause(struct jg_buffer *out, const struct jg_job *job)
{
    const struct jg_outcome *outcome = &job->outcome;
    const char *probably = outcome->certain ? "" : "probably ";
    if (outcome->kind == JG_OUTCOME_OOM_KILL && outcome->lost_worker)
        jg_buffer_printf(out, "%slost a process to the kernel: out of memory. It ended", probably);
    else if (outcome->kind == JG_OUTCOME_OOM_KILL)
        jg_buffer_printf(out, "was %skilled by the kernel: out of memory,", probably);
    else if (outcome->kind == JG_OUTCOME_GPU_OOM || outcome->kind == JG_OUTCOME_MEMORY_ERROR)
        jg_buffer_printf(out, "%sran out of %smemory,", probably,
                         outcome->kind == JG_OUTCOME_GPU_OOM ? "GPU " : "");
    else if (outcome->kind == JG_OUTCOME_TIME_LIMIT)
        jg_buffer_printf(out, "%sreached its time limit,", probably);
    else if (outcome->kind == JG_OUTCOME_FAILURE && !jg_known(outcome->exit_code))
        jg_buffer_add_text(out, "failed");
    else if (outcome->kind == JG_OUTCOME_FAILURE)
        jg_buffer_printf(out, "failed with exit code %lld", (long long)outcome->exit_code);
    else if (outcome->kind == JG_OUTCOME_SIGNAL)
        jg_buffer_printf(out, "was %skilled by %s",
                         jg_known(job->details.end->signal) ? "" : probably,
                         jg_format_signal((int)outcome->signal).text);
    else if (outcome->kind == JG_OUTCOME_SUCCESS)
        jg_buffer_add_text(out, "finished");
    else if (job->details.end->detached == 1)
        jg_buffer_add_text(out, "was still running");
    else if (job->details.has_end && outcome->phase_count > 0)
        jg_buffer_add_text(out, "vanished");
    else if (job->details.has_end)
        jg_buffer_add_text(out, "ended with an unknown status,");
    else
        jg_buffer_add_text(out, "has an unknown outcome: its recording stops");
    if (outcome->kind == JG_OUTCOME_FAILURE || outcome->kind == JG_OUTCOME_SIGNAL)
        jg_buffer_add_text(out, outcome->filled_shm ? ": /dev/shm is full," : ",");
}

static void add_ending(struct jg_buffer *out, const struct jg_job *job)
{
    const struct jg_outcome *outcome = &job->outcome;
    const char *probably = outcome->certain ? "" : "probably ", *stop = name_stop(outcome);
    if (outcome->kind == JG_OUTCOME_INTERRUPTED) {
        jg_buffer_printf(out, "was %sinterrupted%s%s,", probably, stop ? ": " : "",
                         stop ? stop : "");
    } else if (outcome->limit.is_reached && !outcome->filled_shm) {
        jg_buffer_printf(out, "%sfailed because ", outcome->limit.is_certain ? "" : "probably ");
        jg_describe_reached_limit(out, &outcome->limit);
        jg_buffer_add_byte(out, ',');
    } else if (outcome->kind == JG_OUTCOME_SIGNAL && outcome->lost_worker) {
        jg_buffer_printf(out, "%sfailed because a process died of %s%s,", probably,
                         jg_format_signal((int)outcome->signal).text,
                         outcome->filled_shm ? ": /dev/shm is full" : "");
    } else {
        if (stop)
            jg_buffer_printf(out, "was %s, and ", stop);
        add_status_or_cause(out, job);
    }
}

void jg_describe_verdict(struct jg_buffer *out, const struct jg_job *job)
{
    const struct jg_outcome *outcome = &job->outcome;
    struct jg_label wall = jg_format_duration(job->totals.run_seconds);
    bool attached = strcmp(job->details.start->mode, "attach") == 0;
    if (jg_known(job->details.end->exec_errno)) {
        jg_buffer_printf(out, "could not be started: %s",
                         strerror((int)job->details.end->exec_errno));
    } else if (outcome->kind == JG_OUTCOME_RUNNING) {
        jg_buffer_printf(out, "is %srunning, for %s so far", outcome->certain ? "" : "probably ",
                         wall.text);
    } else if (isnan(job->totals.wall_seconds)) {
        jg_buffer_add_text(out, "has an unknown outcome, and no sample");
    } else {
        add_ending(out, job);
        jg_buffer_printf(out, " %s %s%s",
                         outcome->kind == JG_OUTCOME_SUCCESS && !attached ? "in" : "after",
                         wall.text, attached ? " of watching" : "");
    }
    if (job->totals.suspended_seconds > 0)
        jg_buffer_printf(out, " (and %s suspended)",
                         jg_format_duration(job->totals.suspended_seconds).text);
    if (jg_known(outcome->rank) && (job->rank_count > 1 || outcome->rank != job->lead->rank))
        jg_buffer_printf(out, ", %s rank %lld",
                         outcome->where.source == JG_WHERE_STALLED ? "held up by" : "first in",
                         (long long)outcome->rank);
    if (outcome->phase_count > 0) {
        jg_buffer_add_text(out, ", during \"");
        jg_text_add_printable(out, outcome->phases[outcome->phase_count - 1], PHASE_CHARACTERS);
        jg_buffer_add_byte(out, '"');
    }
}

bool jg_verdict_has_users_text(const struct jg_job *job)
{
    return job->outcome.phase_count > 0 || job->outcome.limit.is_reached;
}

struct jg_label jg_format_outcome(const struct jg_outcome *outcome)
{
    static const struct jg_label labels[] = {
        [JG_OUTCOME_SUCCESS] = {"finished"},
        [JG_OUTCOME_FAILURE] = {"failed"},
        [JG_OUTCOME_OOM_KILL] = {"OOM kill"},
        [JG_OUTCOME_GPU_OOM] = {"GPU OOM"},
        [JG_OUTCOME_MEMORY_ERROR] = {"out of memory"},
        [JG_OUTCOME_TIME_LIMIT] = {"time limit"},
        [JG_OUTCOME_RUNNING] = {"running"},
        [JG_OUTCOME_UNKNOWN] = {"unknown"},
        [JG_OUTCOME_INTERRUPTED] = {"interrupted"},
    };
    struct jg_label label = labels[outcome->kind];
    if (outcome->limit.is_reached) {
        jg_text_copy(label.text, sizeof label.text, jg_system_limits[outcome->limit.which].setting);
        return label;
    }
    if (outcome->kind == JG_OUTCOME_SIGNAL)
        return jg_format_signal((int)outcome->signal);
    if (outcome->kind == JG_OUTCOME_FAILURE && jg_known(outcome->exit_code))
        snprintf(label.text, sizeof label.text, "exit %lld", (long long)outcome->exit_code);
    return label;
}

enum jg_tone jg_outcome_tone(enum jg_outcome_kind kind)
{
    return kind == JG_OUTCOME_SUCCESS                                     ? JG_GOOD
           : kind == JG_OUTCOME_RUNNING                                   ? JG_INFO
           : kind == JG_OUTCOME_UNKNOWN || kind == JG_OUTCOME_INTERRUPTED ? JG_DOUBTFUL
                                                                          : JG_BAD;
}

void jg_list_evidence(struct jg_buffer *sentences, const struct jg_job *job)
{
    const struct jg_outcome *outcome = &job->outcome;
    bool has_leak = jg_findings_named(&job->findings, "memory-leak");
    for (int i = 0; i < outcome->evidence_count; i++) {
        if (i != outcome->obvious_evidence &&
            !(has_leak && jg_text_starts(outcome->evidence[i], JG_EVIDENCE_OF_GROWTH)))
            jg_buffer_add_string(sentences, "%s", outcome->evidence[i]);
    }
}
