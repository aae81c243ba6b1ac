/* The columns of a listing whose rows are runs. */
#pragma once

#include "views/listing/listing.h"

/* Gives an empty listing all of its runs, and a column for each figure, label and gauge. */
void jg_list_runs(struct jg_listing *listing);
/* Appends what tells a run from its neighbours, without its path: "job 41_7, sample=a". */
void jg_describe_run(struct jg_buffer *out, struct jg_listing *listing,
                     const struct jg_listed_run *run);
