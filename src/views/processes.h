/* The per-process breakdown as text. */
#ifndef JG_VIEWS_PROCESSES_H
#define JG_VIEWS_PROCESSES_H

#include "analysis/summary/summary.h"
#include "views/style.h"

/* The few names that used most, after a blank line. Nothing for a job of one process. */
void jg_view_process_names(struct jg_buffer *out, const struct jg_style *style,
                           const struct jg_summary *summary, size_t most_rows);
/* Each process that the recording names. */
void jg_view_each_process(struct jg_buffer *out, const struct jg_style *style,
                          const struct jg_summary *summary);

#endif
