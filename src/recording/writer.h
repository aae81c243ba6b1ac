/* Turns frames and records into the bytes of a recording, and makes the samples coarser as the
 * recording grows. It does no I/O: the caller takes the bytes from `out`. Not thread-safe. */
#pragma once

#include "recording/fields.h"
#include "recording/sample.h"

struct jg_writer {
    struct jg_buffer out;
    /* Of the last frame that was written as it came. A window that is cut short for its extremes
     * does not count, or what is written along with a frame might wait for ever. */
    int64_t whole_at_us;
    int64_t total_bytes;

    struct jg_buffer payload;
    int defined_series;
    int samples_since_key;
    bool window_is_open;
    struct jg_sample window;  /* the frames that are not written yet */
    struct jg_sample written; /* what a reader knows */
};

enum jg_urgency {
    JG_WRITE_LATER, /* only widen the current window's extremes */
    JG_WRITE_IF_DUE,
    JG_WRITE_NOW,
    JG_WRITE_KEY, /* now, and readable even if earlier samples are damaged */
};

/* Starts a recording in a zeroed writer. */
void jg_writer_begin(struct jg_writer *writer);
/* Returns whether the frame was written. */
bool jg_writer_add_frame(struct jg_writer *writer, const struct jg_frame *frame,
                         enum jg_urgency urgency);
void jg_writer_add_record(struct jg_writer *writer, enum jg_record_type type,
                          const struct jg_buffer *payload);
void jg_writer_add_fields(struct jg_writer *writer, enum jg_record_type type,
                          const struct jg_field *fields, const void *object);
/* Appends whole records, and empties their buffer. */
void jg_writer_move_records(struct jg_writer *writer, struct jg_buffer *records);
void jg_writer_free(struct jg_writer *writer);
