/* Phases and the job's own gauges, as text and JSON. */
#ifndef JG_VIEWS_MARKS_H
#define JG_VIEWS_MARKS_H

#include "analysis/summary/summary.h"
#include "base/json.h"
#include "views/style.h"

/* Each appends a table after a blank line, unless it would be empty. */
void jg_view_phases_text(struct jg_buffer *out, const struct jg_style *style,
                         const struct jg_summary *summary, size_t most_rows);
void jg_view_functions_text(struct jg_buffer *out, const struct jg_style *style,
                            const struct jg_summary *summary, size_t most_rows);
void jg_view_own_gauges_text(struct jg_buffer *out, const struct jg_style *style,
                             const struct jg_digest *digest, size_t most_rows);

void jg_view_phases_json(struct jg_json *json, const struct jg_summary *summary);
void jg_view_own_gauges_json(struct jg_json *json, const struct jg_digest *digest);
/* An object, or null for NULL. */
void jg_view_metadata(struct jg_json *json, const char *key, const char *metadata);

#endif
