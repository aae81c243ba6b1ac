/* Recordings as one Chrome trace, for Perfetto, streamed. */
#pragma once

#include "views/export/samples.h"
#include "views/export/trace_ids.h"

struct jg_trace {
    struct jg_export output;
    int64_t started_us; /* the time of day at the trace's time 0, or JG_UNKNOWN */

    struct jg_trace_ids ids;
    int64_t overlapping;
    bool has_event;
};

/* Writes the events of a file, and says what it had to leave out. */
int jg_trace_add(struct jg_trace *trace, const char *path, struct jg_damage *damage,
                 struct jg_error *error);
/* Writes nothing if no file could be read. */
int jg_trace_finish(struct jg_trace *trace, struct jg_error *error);
