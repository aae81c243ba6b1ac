/* The sentences of a summary: why the job ended so, what held it back, and its alerts. */
#ifndef JG_VIEWS_EXPLANATIONS_H
#define JG_VIEWS_EXPLANATIONS_H

#include "analysis/summary/summary.h"
#include "views/style.h"

void jg_view_explanations(struct jg_buffer *out, const struct jg_style *style,
                          const struct jg_summary *summary, bool in_full);
/* Of the exception that ended the job, if one did. */
void jg_view_traceback(struct jg_buffer *out, const struct jg_summary *summary);

#endif
