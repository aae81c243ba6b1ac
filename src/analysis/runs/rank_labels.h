/* The name and labels of a run whose ranks were given different ones, as by a sweep in one srun. */
#pragma once

#include "analysis/catalog/grouping.h"
#include "recording/labels.h"

#define JG_ALTERNATIVE "|"

/* Sets each to all the values that the ranks have, as far as they fit: "0.1|0.01". */
void jg_join_rank_labels(struct jg_labels *all, const struct jg_catalog_entry *entries,
                         size_t count);
