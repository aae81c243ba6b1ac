/* Puts the suspects of a stall into words, for the alert and the finding alike. The clauses begin
 * in lower case, have no full stop, and quote names that the job chose. */
#pragma once

#include "recording/suspects.h"

/* "rank 2 is at train.py:41 in Queue.get; the other 63 wait in all_reduce at train.py:57" */
void jg_describe_blame(struct jg_buffer *out, const struct jg_suspects *suspects,
                       const struct jg_stack_table *table);
/* "ranks 0-1, 3-63 wait in all_reduce at train.py:57" */
void jg_describe_suspect_group(struct jg_buffer *out, const struct jg_suspects *suspects,
                               const struct jg_suspect_group *group,
                               const struct jg_stack_table *table);
/* "waits in all_reduce at train.py:57", or "is at read.py:3, in read on the FIFO /tmp/in" */
void jg_describe_stalled_thread(struct jg_buffer *out, const struct jg_stalled_thread *thread,
                                const struct jg_stack_table *table, bool are_several);
/* Appends "0-16, 18-63" for the first `count` of `total` ranks, which rise. */
void jg_describe_ranks(struct jg_buffer *out, const int64_t *ranks, size_t count, int64_t total);
