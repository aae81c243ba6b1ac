/* The events of one recording in a Chrome trace. Times are microseconds since its start. */
#pragma once

#include "base/json.h"
#include "recording/records.h"
#include "views/export/trace_nesting.h"

struct jg_trace_events {
    struct jg_json json; /* inside the array of events */
    double offset_us;    /* of this recording's start in the trace */
    int64_t recording;   /* its place among those of the trace */
    int64_t main_pid;
    int64_t overlapping; /* spans so far */
    struct jg_nesting nesting;
};

void jg_trace_counter(struct jg_trace_events *events, const char *name, const char *unit,
                      int64_t time_us, double value);
void jg_trace_instant(struct jg_trace_events *events, const char *category, const char *name,
                      int64_t time_us, const char *message);
void jg_trace_span(struct jg_trace_events *events, const struct jg_span_row *span, bool is_open);
void jg_trace_process(struct jg_trace_events *events, const struct jg_process_row *process);
void jg_trace_name_process(struct jg_trace_events *events, int64_t pid, const char *name);
