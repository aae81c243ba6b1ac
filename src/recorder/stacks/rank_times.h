/* The time of each rank's main thread, by place. The times of stacks add up all processes, and so
 * cannot show which rank the others wait for. */
#pragma once

#include "recording/stacks.h"

/* Zeroed, it is empty. The owner frees the map. */
struct jg_rank_times {
    struct jg_map rows; /* of struct jg_rank_time_row */
    int64_t from_us;
};

void jg_rank_times_add(struct jg_rank_times *times, const struct jg_stack_table *table,
                       struct jg_activity_key doing, const struct jg_rank_time_row *row);
/* Appends the rows of a record, and empties it. */
void jg_rank_times_put(struct jg_rank_times *times, struct jg_buffer *out,
                       struct jg_stack_encoder *encoder);
