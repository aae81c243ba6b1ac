#include "recorder/flight.h"

#include "base/clock.h"

/* So it holds three to six minutes, unless ticks come so fast that the size is reached first. */
#define HALF_US (180 * JG_SECOND)

enum {
    HALF_BYTES = 56 << 10,
    BLOCK_SAMPLES = 64,
    BLOCK_BYTES = 4 << 10
};

static void close_block(struct jg_flight *flight)
{
    if (flight->block_samples > 0)
        jg_put_record(&flight->newer, JG_RECORD_DETAIL, &flight->block);
    jg_buffer_clear(&flight->block);
    flight->block_samples = 0;
}

static void forget_the_oldest(struct jg_flight *flight, int64_t now_us)
{
    if (now_us - flight->newer_since_us < HALF_US && flight->newer.size < HALF_BYTES)
        return;
    close_block(flight);
    struct jg_buffer spare = flight->older;
    flight->older = flight->newer;
    flight->newer = spare;
    jg_buffer_clear(&flight->newer);
    flight->newer_since_us = now_us;
}

void jg_flight_add_frame(struct jg_flight *flight, const struct jg_frame *frame)
{
    forget_the_oldest(flight, frame->time_us);
    if (flight->block_samples == 0)
        jg_sample_reset(&flight->state);
    flight->sample.time_us = frame->time_us;
    flight->sample.count = frame->count;
    for (int i = 0; i < frame->count; i++)
        flight->sample.readings[i] = jg_reading_of(frame->values[i]);
    jg_buffer_clear(&flight->scratch);
    jg_sample_put(&flight->scratch, &flight->state, &flight->sample);
    jg_put_bytes(&flight->block, flight->scratch.data, flight->scratch.size);
    if (++flight->block_samples == BLOCK_SAMPLES || flight->block.size > BLOCK_BYTES)
        close_block(flight);
}

void jg_flight_add_record(struct jg_flight *flight, int64_t now_us, enum jg_record_type type,
                          const struct jg_buffer *payload)
{
    forget_the_oldest(flight, now_us);
    jg_put_record(&flight->newer, type, payload);
}

void jg_flight_write(struct jg_flight *flight, struct jg_writer *writer)
{
    close_block(flight);
    jg_writer_move_records(writer, &flight->older);
    jg_writer_move_records(writer, &flight->newer);
}

void jg_flight_free(struct jg_flight *flight)
{
    jg_buffer_free(&flight->older);
    jg_buffer_free(&flight->newer);
    jg_buffer_free(&flight->block);
    jg_buffer_free(&flight->scratch);
}
