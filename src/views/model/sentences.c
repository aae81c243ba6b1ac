#include "views/model/sentences.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "recording/blame_text.h"

void jg_describe_command(struct jg_buffer *out, const struct jg_start *start, size_t limit)
{
    JG_AUTO_BUFFER line = {0};
    JG_EACH_STRING (word, &start->command) {
        if (line.size > 0)
            jg_buffer_add_byte(&line, ' ');
        jg_text_add_shell_word(&line, word);
    }
    jg_text_add_printable(out, line.size ? line.data : "A job", limit);
}

void jg_describe_subject(struct jg_buffer *out, const struct jg_job *job, size_t limit)
{
    if (job->launch_count < 2) {
        jg_describe_command(out, job->details.start, limit);
        return;
    }
    jg_buffer_add_text(out, "Job ");
    jg_text_add_printable(out, job->lead->allocation.job_id, limit);
    jg_buffer_printf(out, ", with %zu steps,", JG_ITEM_COUNT(&job->steps, struct jg_step));
}

void jg_describe_place(struct jg_buffer *out, const struct jg_job *job)
{
    const struct jg_allocation *allocation = &job->lead->allocation;
    const char *scheduler = jg_scheduler_title(allocation->scheduler);
    if (allocation->name[0])
        jg_buffer_printf(out, "Job %s, ", allocation->name);
    else if (allocation->job_id[0])
        jg_buffer_printf(out, "%s %.20s, ", *scheduler ? scheduler : "Job", allocation->job_id);
    if (job->rank_count > 1)
        jg_buffer_printf(out, "%zu %s on ", job->rank_count,
                         jg_known(job->lead->ranks) ? "ranks" : "workers");
    if (job->host_count > 1)
        jg_buffer_printf(out, "%zu hosts", job->host_count);
    else
        jg_buffer_add_text(out, job->lead->host);
}

void jg_describe_last_phase(struct jg_buffer *out, const struct jg_outcome *outcome)
{
    for (int i = 0; i < outcome->phase_count; i++)
        jg_buffer_printf(out, "%s%s", i ? " > " : "", outcome->phases[i]);
    if (!isnan(outcome->phase_seconds))
        jg_buffer_printf(out, ", for %s", jg_format_duration(outcome->phase_seconds).text);
}

void jg_describe_recordings(struct jg_buffer *out, const struct jg_job *job)
{
    size_t others = JG_ITEM_COUNT(&job->ranks, struct jg_rank) - 1;
    jg_buffer_add_text(out, job->lead->path);
    if (others > 0)
        jg_buffer_printf(out, " and %zu more", others);
}

void jg_describe_finding_span(struct jg_buffer *out, const struct jg_finding *finding,
                              const struct jg_job *job)
{
    size_t ranks = JG_ITEM_COUNT(&finding->ranks, int64_t);
    jg_buffer_printf(out, "From %s to %s",
                     finding->start_seconds == 0 ? "the start"
                                                 : jg_format_duration(finding->start_seconds).text,
                     jg_format_duration(finding->end_seconds).text);
    if (job->rank_count > 1 && ranks > 0) {
        jg_buffer_printf(out, ", in rank%s ", ranks == 1 ? "" : "s");
        jg_describe_ranks(out, JG_ITEMS(&finding->ranks, int64_t), ranks, (int64_t)ranks);
    }
    jg_buffer_add_byte(out, '.');
}

void jg_describe_alert_time(struct jg_buffer *out, const struct jg_alert *alert,
                            const struct jg_job *job)
{
    jg_buffer_add_text(out, jg_format_duration(jg_seconds(alert->time_us)).text);
    if (job->rank_count > 1 && jg_known(alert->rank))
        jg_buffer_printf(out, " in rank %lld", (long long)alert->rank);
}

void jg_describe_alert(struct jg_buffer *out, const struct jg_alert *alert)
{
    jg_buffer_add_text(out, alert->message);
    if (alert->actions[0])
        jg_buffer_printf(out, " jobgauge %s.", alert->actions);
}

enum jg_tone jg_alert_tone(const struct jg_alert *alert)
{
    return strcmp(alert->level, "info") == 0       ? JG_INFO
           : strcmp(alert->level, "critical") == 0 ? JG_BAD
                                                   : JG_DOUBTFUL;
}

void jg_remark_on_lead(char *remark, size_t capacity, const struct jg_job *job)
{
    if (job->rank_count > 1)
        snprintf(remark, capacity, "%s only", jg_rank_label(job->lead).text);
}
