#include "views/model/request.h"

#include "views/model/request_line.h"

void jg_describe_request(struct jg_buffer *out, const struct jg_job *job)
{
    jg_describe_request_line(out, &job->advice, &job->lead->allocation, jg_request_hints_of(job));
}

const char *jg_request_heading(const struct jg_job *job)
{
    return job->advice.is_lower_bound ? "Next time request at least this"
                                      : "Next time request this";
}

void jg_describe_margins(struct jg_buffer *out, const struct jg_job *job)
{
    if (job->advice.nodes > 1)
        jg_buffer_add_text(out, "for each node; ");
    if (job->advice.met_limit)
        jg_buffer_printf(out, "a lower bound: %d%% over the limit that it hit",
                         JG_AFTER_LIMIT_PERCENT);
    else
        jg_buffer_printf(out, "%smargins: memory %d%% over its upper bound, time %d%%",
                         job->advice.is_lower_bound ? "a lower bound; " : "",
                         JG_MEMORY_MARGIN_PERCENT, JG_TIME_MARGIN_PERCENT);
}
