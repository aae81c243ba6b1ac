/* The times in which a job was suspended. They turn a recording's time into run time, and back. */
#pragma once

#include "recording/records.h"

/* Zeroed, it is empty. */
struct jg_suspension_log {
    struct jg_buffer ended; /* bounded: neighbours are joined when it is full */
    int64_t total_us, last_end_us;
    bool is_open; /* one began at `open_from_us`, and has not ended */
    int64_t open_from_us;
};

void jg_suspension_log_add(struct jg_suspension_log *log, struct jg_cursor payload);
/* For how long the job had run at that time of the recording. */
int64_t jg_run_time_us(const struct jg_suspension_log *log, int64_t time_us);
/* The time of the recording at which it had run for so long. */
double jg_recording_seconds(const struct jg_suspension_log *log, double run_seconds);
