/* Records which calls of `jobgauge mark` a process died in. While calls are only nested, readers
 * take those that are open at the end, and nothing is recorded. `calls` holds struct jg_call. */
#pragma once

#include <sys/types.h>

#include "recorder/marks/table.h"

/* Call in the tick of the death. For a pid that is not known, give JG_UNKNOWN. */
void jg_blame_death(const struct jg_buffer *calls, struct jg_phase_table *table, int64_t pid,
                    int64_t now_ns);
/* The same for the job's first process, which takes the blame of a step that has failed. */
void jg_blame_end_of_job(const struct jg_buffer *calls, struct jg_phase_table *table, pid_t pid,
                         int64_t now_ns);
