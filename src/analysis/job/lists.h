/* Merges what ranks list by device, by name or by time: GPUs, processes, alerts and notes. Each
 * function adds one recording's entries to the job's list. */
#pragma once

#include "analysis/job/rank.h"
#include "analysis/summary/details.h"

/* The first note on its topic. */
struct jg_first_note {
    struct jg_note note;
    size_t rank_index;
};

/* Both lists are of struct jg_gpu_use. It also links the rank to its GPUs. */
void jg_merge_gpus(struct jg_buffer *all, const struct jg_buffer *gpus, struct jg_rank *rank);
/* Of struct jg_process, one for each name. */
void jg_merge_process_names(struct jg_buffer *all, const struct jg_digest *digest);
/* Of struct jg_first_note. */
void jg_merge_notes(struct jg_buffer *all, const struct jg_digest *digest, size_t rank_index);
/* Of struct jg_alert. Call jg_thin_alerts() after the last, to limit and sort them. */
void jg_merge_alerts(struct jg_buffer *all, struct jg_stack_table *table,
                     const struct jg_digest *digest);
void jg_thin_alerts(struct jg_buffer *alerts);
