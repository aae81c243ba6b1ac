/* The paragraphs of the text summary: why a job ended, what is in doubt, findings and alerts. */
#pragma once

#include "analysis/job/job.h"
#include "views/text/style.h"

/* Unless `in_full`, only the most costly findings come with their evidence and what to try. */
void jg_view_explanations(struct jg_buffer *out, const struct jg_style *style,
                          const struct jg_job *job, bool in_full);
/* `failure` may be NULL. */
void jg_view_traceback(struct jg_buffer *out, const struct jg_failure *failure);
