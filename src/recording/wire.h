/* The bytes of a recording: its header, the frame around each record, numbers and strings.
 * docs/reference/format.md is the specification. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

#define JG_MAGIC "\x89JGAUGE\n"

enum {
    JG_FORMAT_VERSION = 1,
    JG_MAGIC_BYTES = 8,
    JG_HEADER_BYTES = JG_MAGIC_BYTES + 1,
    JG_RECORD_MARKER = 0xf5,
    JG_LARGEST_PAYLOAD = 256 * 1024,
};

enum jg_record_type {
    JG_RECORD_START = 1,
    JG_RECORD_SERIES = 2,
    JG_RECORD_KEY_SAMPLE = 3,
    JG_RECORD_SAMPLE = 4,
    JG_RECORD_PROCESSES = 5,
    JG_RECORD_NOTE = 6,
    JG_RECORD_END = 7,
    JG_RECORD_ALLOCATION = 8,
    JG_RECORD_ALERT = 9,
    JG_RECORD_KILL = 10,
    JG_RECORD_SIGNAL = 11,
    JG_RECORD_LARGEST = 12,
    JG_RECORD_DETAIL = 13,
    JG_RECORD_GPU = 14,
    JG_RECORD_PHASES = 15,
    JG_RECORD_OPEN_PHASES = 16,
    JG_RECORD_SPANS = 17,
    JG_RECORD_FAILURE = 18,
    JG_RECORD_EVENT = 19,
    JG_RECORD_PEAK = 20,
    JG_RECORD_SUSPENSION = 24,
    JG_RECORD_DEATH = 25,
    JG_RECORD_STOP = 26,
    JG_RECORD_STACKS = 27,
    JG_RECORD_STACK_TIMES = 28,
    JG_RECORD_LATEST_STACKS = 29,
    JG_RECORD_PEAK_STACKS = 30,
    JG_RECORD_STALL = 31,
    JG_RECORD_STALLED_THREAD = 32,
    JG_RECORD_LIMIT = 33,
    JG_RECORD_FILESYSTEM = 34,
    JG_RECORD_JAVA = 35,
    JG_RECORD_LOG = 36,
    JG_RECORD_RANK_TIMES = 37,
    JG_RECORD_LABELS = 38,
    JG_RECORD_OVERVIEW = 39,
};

/* Reads from borrowed bytes. Past the end it gives zeros and sets `failed`. */
struct jg_cursor {
    const unsigned char *at;
    const unsigned char *end;
    bool failed;
};

struct jg_record {
    int type;
    struct jg_cursor payload;
};

static inline bool jg_cursor_has_more(const struct jg_cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}

struct jg_cursor jg_cursor_over(const struct jg_buffer *buffer);

void jg_put_unsigned(struct jg_buffer *out, uint64_t value);
void jg_put_signed(struct jg_buffer *out, int64_t value);
void jg_put_bytes(struct jg_buffer *out, const void *bytes, size_t size);
void jg_put_text(struct jg_buffer *out, const char *text);
void jg_put_header(struct jg_buffer *out);
void jg_put_record(struct jg_buffer *out, enum jg_record_type type,
                   const struct jg_buffer *payload);

static inline uint64_t jg_get_unsigned(struct jg_cursor *cursor)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && jg_cursor_has_more(cursor); shift += 7) {
        unsigned byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

static inline int64_t jg_signed_of(uint64_t coded)
{
    return (int64_t)(coded >> 1 ^ -(coded & 1));
}

static inline int64_t jg_get_signed(struct jg_cursor *cursor)
{
    return jg_signed_of(jg_get_unsigned(cursor));
}

struct jg_cursor jg_get_bytes(struct jg_cursor *cursor);
/* Copies as much of a string as fits. */
void jg_get_text(struct jg_cursor *cursor, char *text, size_t capacity);

enum jg_framing {
    JG_RECORD_WHOLE,
    JG_RECORD_PARTIAL,
    JG_RECORD_INVALID
};

/* Takes the record at the cursor, which moves only if the record is whole and its checksum
 * holds. `record->payload` spans the bytes that were checked, also when they were wrong. */
enum jg_framing jg_get_record(struct jg_cursor *cursor, struct jg_record *record);
