/* The phases and exceptions that the job reported, in bounded memory. Zeroed, the log is empty. */
#pragma once

#include "recording/phases.h"

struct jg_mark_log {
    struct jg_buffer phases;   /* of struct jg_phase_row, by index; a count of 0 is no phase */
    struct jg_buffer open;     /* of struct jg_span_row */
    struct jg_buffer failures; /* of struct jg_failure: the first and the last few */
    int64_t dropped_spans, lost_phases;
};

/* Ignores records of other types. The stacks of failures go into `table`. */
void jg_mark_log_add(struct jg_mark_log *log, const struct jg_record *record,
                     struct jg_stack_table *table);
void jg_mark_log_free(struct jg_mark_log *log);
