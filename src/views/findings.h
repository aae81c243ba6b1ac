/* Findings, for people and for programs. */
#ifndef JG_VIEWS_FINDINGS_H
#define JG_VIEWS_FINDINGS_H

#include "analysis/summary/summary.h"
#include "base/json.h"
#include "views/style.h"

/* Unless `in_full`, only the most costly come with their evidence and what to try. */
void jg_view_findings_text(struct jg_buffer *out, const struct jg_style *style,
                           const struct jg_summary *summary, bool in_full);
void jg_view_findings_json(struct jg_json *json, const struct jg_summary *summary);

#endif
