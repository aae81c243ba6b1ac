/* A chart of one series in one line of text. */
#pragma once

#include "analysis/job/job.h"
#include "recording/metrics.h"
#include "views/text/style.h"

/* Draws a metric of the lead's tree in `width` characters, up to 64, after `indent` blanks. Appends
 * nothing if it was not recorded. */
void jg_sparkline_draw(struct jg_buffer *out, const struct jg_style *style,
                       const struct jg_job *job, enum jg_metric metric, int indent, int width);
