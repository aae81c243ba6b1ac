/* Lists the metrics with their units and meanings, in Markdown and in JSON. */
#pragma once

#include "base/json.h"

/* In Markdown, as docs/reference/metrics.md has it. */
void jg_view_metrics_table(struct jg_buffer *out);
void jg_view_metrics_json(struct jg_json *json);
