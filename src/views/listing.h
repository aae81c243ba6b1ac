/* Past runs as a table, one to a line. */
#ifndef JG_VIEWS_LISTING_H
#define JG_VIEWS_LISTING_H

#include "analysis/summary/summary.h"
#include "views/table.h"

struct jg_table jg_listing_begin(void);
void jg_listing_add(struct jg_table *table, const struct jg_summary *summary);

#endif
