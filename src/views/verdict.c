#include "views/verdict.h"

#include "analysis/job/job.h"
#include "base/text.h"
#include "base/units.h"

enum {
    PHASE_CHARACTERS = 48
};

static void add_ending(struct jg_buffer *out, const struct jg_summary *summary)
{
    const struct jg_outcome *outcome = &summary->outcome;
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
        jg_buffer_printf(out, "was killed by %s", jg_format_signal((int)outcome->signal).text);
    else if (outcome->kind == JG_OUTCOME_SUCCESS)
        jg_buffer_add_text(out, "finished");
    else if (summary->digest->end.detached == 1)
        jg_buffer_add_text(out, "was still running");
    else if (summary->digest->has_end && outcome->phase_count > 0)
        jg_buffer_add_text(out, "vanished");
    else if (summary->digest->has_end)
        jg_buffer_add_text(out, "ended with an unknown status,");
    else
        jg_buffer_add_text(out, "has an unknown outcome: its recording stops");
    if (outcome->kind == JG_OUTCOME_FAILURE || outcome->kind == JG_OUTCOME_SIGNAL)
        jg_buffer_add_text(out, outcome->filled_shm ? ": /dev/shm is full," : ",");
}

void jg_view_verdict(struct jg_buffer *out, const struct jg_summary *summary)
{
    const struct jg_outcome *outcome = &summary->outcome;
    const struct jg_digest *digest = summary->digest;
    struct jg_label wall = jg_format_duration(summary->wall_seconds);
    bool attached = strcmp(digest->start.mode, "attach") == 0;
    if (jg_known(digest->end.exec_errno)) {
        jg_buffer_printf(out, "could not be started: %s", strerror((int)digest->end.exec_errno));
    } else if (outcome->kind == JG_OUTCOME_RUNNING) {
        jg_buffer_printf(out, "is %srunning, for %s so far", outcome->certain ? "" : "probably ",
                         wall.text);
    } else if (isnan(summary->wall_seconds)) {
        jg_buffer_add_text(out, "has an unknown outcome, and no sample");
    } else {
        add_ending(out, summary);
        jg_buffer_printf(out, " %s %s%s",
                         outcome->kind == JG_OUTCOME_SUCCESS && !attached ? "in" : "after",
                         wall.text, attached ? " of watching" : "");
    }
    if (jg_known(outcome->rank) &&
        (summary->job->outer_count > 1 || outcome->rank != digest->allocation.rank))
        jg_buffer_printf(out, ", first in rank %lld", (long long)outcome->rank);
    if (outcome->phase_count > 0) {
        jg_buffer_add_text(out, ", during \"");
        jg_text_add_printable(out, outcome->phases[outcome->phase_count - 1], PHASE_CHARACTERS);
        jg_buffer_add_byte(out, '"');
    }
}
