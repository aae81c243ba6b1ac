#include "views/model/request.h"

#include "views/model/request_line.h"

void jg_describe_request(struct jg_buffer *out, const struct jg_job *job)
{
    const struct jg_advice *advice = &job->advice;
    if (advice->memory_bytes < 0x1p62 && advice->cpus < 0x1p31 && advice->seconds < 0x1p52)
        jg_describe_request_line(out, advice, &job->lead->allocation, jg_request_hints_of(job));
}

static bool hit_a_limit(const struct jg_job *job)
{
    return job->outcome.kind == JG_OUTCOME_OOM_KILL || job->outcome.kind == JG_OUTCOME_TIME_LIMIT;
}

const char *jg_request_heading(const struct jg_job *job)
{
    return hit_a_limit(job) || job->advice.is_lower_bound ? "Next time request at least this"
                                                          : "Next time request this";
}

void jg_describe_margins(struct jg_buffer *out, const struct jg_job *job)
{
    if (job->host_count > 1)
        jg_buffer_add_text(out, "for each node; ");
    if (hit_a_limit(job))
        jg_buffer_printf(out, "a lower bound: %d%% over the limit that it hit",
                         JG_AFTER_LIMIT_PERCENT);
    else
        jg_buffer_printf(out, "%smargins: memory %d%% over its upper bound, time %d%%",
                         job->advice.is_lower_bound ? "a lower bound; " : "",
                         JG_MEMORY_MARGIN_PERCENT, JG_TIME_MARGIN_PERCENT);
}
