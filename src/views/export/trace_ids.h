/* Numbers the processes and threads of a trace. A viewer has 32 bits for an id, and takes two with
 * the same id for one, whatever their hosts or processes. */
#pragma once

#include "base/map.h"

/* Threads that a trace adds to a process. */
#define JG_LIFETIME_THREAD INT64_MIN
#define JG_SHELL_THREAD (INT64_MIN + 1)

/* Zeroed, it is at the first recording. */
struct jg_trace_ids {
    int64_t recording, spare_count;
    struct jg_map threads, taken; /* of this recording */
};

/* A process has the id of its main thread, which is the thread `pid`. Returns 0 without memory. */
int32_t jg_trace_id(struct jg_trace_ids *ids, int64_t pid, int64_t thread);
/* Moves on to the next recording, and frees all memory. */
void jg_trace_ids_end_recording(struct jg_trace_ids *ids);
