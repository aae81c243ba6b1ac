/* All that a page shows of many runs, as JSON. */
#pragma once

#include "views/listing/group_columns.h"

/* The page offers the usual groupings, after `first` if there is one. With `has_pages` it holds the
 * pages of as many runs as fit; otherwise it links to a collector's. */
void jg_page_runs_data(struct jg_buffer *out, struct jg_listing *runs, struct jg_grouping *first,
                       bool has_pages);
