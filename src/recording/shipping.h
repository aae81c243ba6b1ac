/* The upload protocol between `push` and `serve`. docs/reference/collector.md specifies it. */
#pragma once

#include "base/clock.h"
#include "recording/records.h"

#define JG_API "/api/v1"
#define JG_UPLOAD_TYPE "application/octet-stream"
#define JG_SIZE_HEADER "Jobgauge-Size"
#define JG_CHECKSUM_HEADER "Jobgauge-Adler32"
#define JG_ERROR_HEADER "Jobgauge-Error"
/* Tells `push` that `run` started it, and for the recording of which id. */
#define JG_PUSH_FOR_VARIABLE "JOBGAUGE_PUSH_FOR"
/* How long `push` tries on once it is told to end. */
#define JG_LAST_PUSH_US (1500 * JG_MILLISECOND)

enum {
    JG_LARGEST_UPLOAD = 1 << 20,
    /* Copies are compared by Adler-32. Over records that end in their own CRC-32, another CRC-32
     * would depend on their lengths alone. */
    JG_CHECKSUM_OF_NOTHING = 1
};

/* A recording without an end is taken to have stopped after this long without a write: five
 * minutes, or three of its intervals. `interval_us` may be unknown. */
static inline double jg_longest_silence_us(int64_t interval_us)
{
    return jg_larger(300 * JG_SECOND, 3 * jg_real(interval_us));
}

/* The whole, intact records with which some bytes of a recording begin. */
struct jg_whole_records {
    size_t size;
    enum jg_framing stop; /* JG_RECORD_WHOLE if they are all there is */
    bool has_end;
    struct jg_cursor start; /* the payload of the first record, if the bytes have the header */
};
/* With `has_header`, that and a Start record must come first. */
struct jg_whole_records jg_find_whole_records(const void *bytes, size_t size, bool has_header);

/* Whether a recording's id can stand in a URL as it is. */
bool jg_id_is_plain(const char *id);
