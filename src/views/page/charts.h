/* Writes a timeline as JSON: the data of the page's charts, and a row of its heat map. */
#pragma once

#include "views/page/timeline.h"

enum {
    JG_MOST_HEAT_COLUMNS = 240
};

void jg_page_put_charts(struct jg_json *json, struct jg_timeline *timeline);
/* The job's `span_seconds` make `columns`, and this recording began `offset_seconds` into them. */
void jg_page_put_heat(struct jg_json *json, const struct jg_timeline *timeline,
                      double offset_seconds, double span_seconds, size_t columns);
