/* The places at which two jobs differ by more than sampling explains. */
#pragma once

#include "analysis/job/job.h"

/* Each member has the first job's and the second's. A place's stack is of its own job's table. */
struct jg_place_change {
    struct jg_place places[2]; /* zeroed for a job that has no such place */
    double values[2];
};

/* Both append struct jg_place_change, the largest difference first, and nothing unless both jobs
 * have stacks. The values are seconds, as in the table of places. */
void jg_list_time_changes(struct jg_buffer *changes, const struct jg_job *const pair[2]);
/* The values are the bytes that a place had added to its job's peak. */
void jg_list_peak_changes(struct jg_buffer *changes, const struct jg_job *const pair[2]);
