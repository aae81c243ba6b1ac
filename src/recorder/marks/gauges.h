/* The job's own gauges, as series. Of two processes that set one name, the later wins. */
#pragma once

#include "recorder/marks/process.h"
#include "recording/writer.h"

/* Zero it, and set `frame`. The owner frees `all`. */
struct jg_own_gauges {
    struct jg_frame *frame;
    struct jg_buffer all;
    int64_t settings;  /* so far, as far as they were seen */
    bool has_extremes; /* between the latest two samples */
    bool is_full;
};

void jg_own_gauges_set(struct jg_own_gauges *gauges, const char *name, double value,
                       int64_t set_ns);
void jg_own_gauges_read(struct jg_own_gauges *gauges, struct jg_marks_process *process);
/* Widens the writer's next sample by the values that came and went since the last. */
void jg_own_gauges_add_extremes(struct jg_own_gauges *gauges, struct jg_writer *writer);
