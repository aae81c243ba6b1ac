/* The flight recorder: the last minutes in full detail, which wait in memory until trouble comes.
 * It holds the ticks that a long recording folds into coarser samples, and the largest processes.
 */
#pragma once

#include "recording/writer.h"

/* Zeroed, it is empty. */
struct jg_flight {
    struct jg_buffer older, newer; /* whole records */
    int64_t newer_since_us;
    struct jg_buffer block; /* the payload of a detail record in the making */
    int block_samples;
    struct jg_buffer scratch;
    struct jg_sample sample, state;
};

void jg_flight_add_frame(struct jg_flight *flight, const struct jg_frame *frame);
void jg_flight_add_record(struct jg_flight *flight, int64_t now_us, enum jg_record_type type,
                          const struct jg_buffer *payload);
/* Moves all that it holds into the recording. */
void jg_flight_write(struct jg_flight *flight, struct jg_writer *writer);
void jg_flight_free(struct jg_flight *flight);
