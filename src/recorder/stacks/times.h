/* The time that threads have spent at each stack, since it was last written. */
#pragma once

#include "recording/stacks.h"

/* Zeroed, it is empty. */
struct jg_stack_times {
    struct jg_map tallies;
};

void jg_stack_times_add(struct jg_stack_times *times, struct jg_activity_key key, int64_t pid,
                        int64_t wall_us, int64_t cpu_us);
/* Says for what share of the time added since the last call the GPUs were idle; NAN if unknown. */
void jg_stack_times_take_gpus(struct jg_stack_times *times, double idle_share);
/* Replaces `rows` with its struct jg_time_row, and empties it. Beyond the `whole` that took
 * longest, stacks are cut at their places; beyond twice as many, only the places are kept. */
void jg_stack_times_drain(struct jg_stack_times *times, const struct jg_stack_table *table,
                          size_t whole, struct jg_buffer *rows);
/* Puts back a row that was drained. */
void jg_stack_times_add_row(struct jg_stack_times *times, const struct jg_time_row *row);
