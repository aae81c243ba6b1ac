/* The parts of a summary that are about a job's ranks. */
#ifndef JG_VIEWS_RANKS_H
#define JG_VIEWS_RANKS_H

#include "analysis/job/job.h"
#include "base/json.h"
#include "views/style.h"

/* A table of the spread, or with `every_rank` of each one, after a blank line. */
void jg_view_ranks_text(struct jg_buffer *out, const struct jg_style *style,
                        const struct jg_job *job, bool every_rank);
/* One line's worth on many GPUs. */
void jg_view_many_gpus_text(struct jg_buffer *out, const struct jg_buffer *gpus);
/* The keys hosts, spread, stragglers and missing_ranks. */
void jg_view_spread_json(struct jg_json *json, const struct jg_job *job);

#endif
