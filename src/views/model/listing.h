/* Past runs as a table, one to a row. */
#pragma once

#include "analysis/job/job.h"
#include "views/model/table.h"

struct jg_table jg_listing_begin(void);
void jg_listing_add(struct jg_table *table, const struct jg_job *job);
