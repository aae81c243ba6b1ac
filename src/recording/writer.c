#include "recording/writer.h"

#include "base/clock.h"

/* Damage costs a reader the samples up to the next key. */
enum {
    SAMPLES_PER_KEY = 64
};

#define FULL_RESOLUTION_BYTES (8 * JG_MIB)
#define BYTES_PER_DOUBLING (2 * JG_MIB)
#define LONGEST_WINDOW_DOUBLINGS 12

/* The time that one sample covers in a recording of this size: 0 while every one is written. */
static int64_t window_us(int64_t total_bytes)
{
    if (total_bytes < FULL_RESOLUTION_BYTES)
        return 0;
    int64_t doublings = (total_bytes - FULL_RESOLUTION_BYTES) / BYTES_PER_DOUBLING;
    return JG_SECOND << jg_min(doublings, LONGEST_WINDOW_DOUBLINGS);
}

void jg_writer_begin(struct jg_writer *writer)
{
    jg_put_header(&writer->out);
    writer->total_bytes = JG_HEADER_BYTES;
    writer->samples_since_key = SAMPLES_PER_KEY;
}

void jg_writer_add_record(struct jg_writer *writer, enum jg_record_type type,
                          const struct jg_buffer *payload)
{
    size_t before = writer->out.size;
    jg_put_record(&writer->out, type, payload);
    /* It is left out whole. If it was a sample, the next cannot be coded against it. */
    if (writer->out.failed) {
        writer->out.size = before;
        writer->out.failed = false;
        writer->samples_since_key = SAMPLES_PER_KEY;
    }
    writer->total_bytes += (int64_t)(writer->out.size - before);
}

void jg_writer_move_records(struct jg_writer *writer, struct jg_buffer *records)
{
    jg_buffer_add(&writer->out, records->data, records->size);
    writer->total_bytes += (int64_t)records->size;
    jg_buffer_clear(records);
}

void jg_writer_add_fields(struct jg_writer *writer, enum jg_record_type type,
                          const struct jg_field *fields, const void *object)
{
    jg_buffer_clear(&writer->payload);
    jg_fields_put(&writer->payload, fields, object);
    jg_writer_add_record(writer, type, &writer->payload);
}

static void write_window(struct jg_writer *writer, bool as_key)
{
    if (as_key || writer->samples_since_key >= SAMPLES_PER_KEY) {
        jg_sample_reset(&writer->written);
        writer->samples_since_key = 0;
    }
    jg_buffer_clear(&writer->payload);
    jg_sample_put(&writer->payload, &writer->written, &writer->window);
    jg_writer_add_record(writer,
                         writer->samples_since_key++ ? JG_RECORD_SAMPLE : JG_RECORD_KEY_SAMPLE,
                         &writer->payload);
    writer->window_is_open = false;
}

/* A sample cannot hold the extremes of a series that has become unknown. */
static bool would_lose_extremes(const struct jg_writer *writer, const struct jg_frame *frame)
{
    for (int i = 0; writer->window_is_open && i < writer->window.count; i++) {
        if (jg_known(writer->window.readings[i].value) && !jg_known(frame->values[i]))
            return true;
    }
    return false;
}

static void widen_window(struct jg_writer *writer, const struct jg_frame *frame)
{
    struct jg_sample *window = &writer->window;
    int open_count = writer->window_is_open ? window->count : 0;
    for (int i = 0; i < frame->count; i++) {
        struct jg_reading *reading = &window->readings[i];
        int64_t value = frame->values[i];
        if (i < open_count && frame->series[i].kind == JG_GAUGE && jg_known(reading->value))
            *reading = (struct jg_reading){value, jg_min(reading->low, value),
                                           jg_max(reading->high, value)};
        else
            *reading = jg_reading_of(value);
    }
    window->count = frame->count;
    window->time_us = frame->time_us;
    writer->window_is_open = true;
}

bool jg_writer_add_frame(struct jg_writer *writer, const struct jg_frame *frame,
                         enum jg_urgency urgency)
{
    for (; writer->defined_series < frame->count; writer->defined_series++) {
        jg_buffer_clear(&writer->payload);
        jg_series_put(&writer->payload, writer->defined_series,
                      &frame->series[writer->defined_series]);
        jg_writer_add_record(writer, JG_RECORD_SERIES, &writer->payload);
    }
    if (would_lose_extremes(writer, frame))
        write_window(writer, false);
    widen_window(writer, frame);

    bool due = frame->time_us - writer->whole_at_us >= window_us(writer->total_bytes);
    if (urgency == JG_WRITE_LATER || (urgency == JG_WRITE_IF_DUE && !due))
        return false;
    write_window(writer, urgency == JG_WRITE_KEY);
    writer->whole_at_us = frame->time_us;
    return true;
}

void jg_writer_free(struct jg_writer *writer)
{
    jg_buffer_free(&writer->out);
    jg_buffer_free(&writer->payload);
}
