/* A summary for people: one screen that leads with the answer. */
#ifndef JG_VIEWS_TEXT_H
#define JG_VIEWS_TEXT_H

#include "analysis/summary/summary.h"
#include "views/style.h"

enum jg_text_detail {
    JG_AS_IT_ENDS, /* when the job's own traceback stands just above */
    JG_AFTERWARDS,
    JG_IN_FULL, /* every process, phase and gauge, however many */
};

void jg_view_text(struct jg_buffer *out, const struct jg_style *style,
                  const struct jg_summary *summary, enum jg_text_detail detail);
/* Appends the command as a shell would take it, cut at `limit` characters. */
void jg_view_command(struct jg_buffer *out, const struct jg_start *start, size_t limit);

#endif
