/* Decides which of the sampler's frames are written, and writes the records that go with them: the
 * peak's parts, the processes, and their deaths. Not thread-safe. */
#pragma once

#include "recorder/flight.h"
#include "recorder/marks/marks.h"

enum jg_sample_kind {
    JG_SAMPLE_REGULAR,
    JG_SAMPLE_PROBE, /* it enters the next sample only if it is notably higher */
    JG_SAMPLE_EXTRA, /* its extremes go into the next sample */
    JG_SAMPLE_URGENT,
};

/* Zero it, and set the first five. */
struct jg_sample_log {
    const struct jg_tree *tree; /* or NULL */
    const struct jg_frame *frame;
    struct jg_writer *writer;
    struct jg_marks *marks;
    struct jg_flight *flight;

    int peak_series, memory_series;
    int64_t written_peak_kib, described_peak_kib;
    int64_t highest_kib; /* that any sample shows */
    int64_t window_kib;  /* the most memory that the sample in the making shows */
    struct jg_peak peak; /* as last written */
    int64_t breakdown_due_us, breakdown_due_bytes;
    struct jg_buffer payload;
};

/* Writes the first frame. */
void jg_sample_log_open(struct jg_sample_log *log);
void jg_sample_log_add(struct jg_sample_log *log, enum jg_sample_kind sample_kind, bool urgent);
void jg_sample_log_write_breakdown(struct jg_sample_log *log);
/* Writes the last frame, and all that waits. */
void jg_sample_log_finish(struct jg_sample_log *log);
void jg_sample_log_close(struct jg_sample_log *log);
