/* Feeds samples to the tracks of a recording. A week of eight GPUs has 160 million readings, so
 * those that fall into one bucket of time are first summed up as they are stored. */
#pragma once

#include "analysis/digest/track.h"
#include "recording/reader.h"

struct jg_batch {
    struct jg_buffer *tracks; /* borrowed; of struct jg_track, by the index of the series */
    int64_t *bucket_us;       /* borrowed */
    struct jg_buffer sums;
    int64_t to_us; /* of the latest sample */
};

/* Takes the reader's sample, which stands for the time from `from_us` up to `to_us`. */
void jg_batch_add(struct jg_batch *batch, const struct jg_reader *reader, int64_t from_us,
                  int64_t to_us);
/* Brings the tracks up to date. */
void jg_batch_flush(struct jg_batch *batch, const struct jg_reader *reader);
