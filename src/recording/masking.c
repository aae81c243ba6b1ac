#include "recording/masking.h"

#include <zlib.h>

enum {
    /* How many numbers follow the strings of a row. */
    PHASE_NUMBERS = 11,
    SPAN_NUMBERS = 6,
    /* Bytes that only look like records must not be checksummed without end. */
    MOST_WASTED_BYTES = 1 << 30
};

void jg_put_masked(struct jg_buffer *out, const char *text, size_t size, jg_masker *mask)
{
    JG_AUTO_BUFFER copy = {0};
    if (size > 0)
        jg_buffer_add(&copy, text, size);
    out->failed |= copy.failed;
    jg_put_bytes(out, copy.data, copy.size ? mask(copy.data, copy.size, JG_FEW_STARS) : 0);
}

void jg_get_masked(struct jg_cursor *cursor, char *text, size_t capacity, jg_masker *mask)
{
    jg_get_text(cursor, text, capacity);
    text[mask(text, strlen(text), JG_FEW_STARS)] = '\0';
}

static void mask_string(struct jg_cursor *payload, jg_masker *mask)
{
    if (payload->failed)
        return;
    struct jg_cursor string = jg_get_bytes(payload);
    if (string.failed) /* The last row of open phases may be cut. */
        string.end = payload->end;
    mask((char *)string.at, (size_t)(string.end - string.at), JG_STAR_EACH_BYTE);
}

static void mask_fields(struct jg_cursor payload)
{
    while (jg_cursor_has_more(&payload)) {
        jg_get_bytes(&payload);
        if (jg_get_unsigned(&payload) == 0)
            jg_get_unsigned(&payload);
        else
            mask_string(&payload, jg_mask_bytes);
    }
}

static void mask_rows(struct jg_cursor payload, int numbers)
{
    while (jg_cursor_has_more(&payload)) {
        mask_string(&payload, jg_mask_bytes);
        mask_string(&payload, jg_mask_metadata);
        for (int i = 0; i < numbers; i++)
            jg_get_unsigned(&payload);
    }
}

/* Returns whether records of its type hold text of the job's. */
static bool mask_payload(struct jg_record record)
{
    switch (record.type) {
    case JG_RECORD_START:
    case JG_RECORD_LABELS:
    case JG_RECORD_NOTE:
    case JG_RECORD_ALLOCATION:
    case JG_RECORD_ALERT:
    case JG_RECORD_FAILURE:
    case JG_RECORD_EVENT:
    case JG_RECORD_STALLED_THREAD:
    case JG_RECORD_LIMIT:
    case JG_RECORD_FILESYSTEM:
        mask_fields(record.payload);
        return true;
    case JG_RECORD_SERIES:
        jg_get_unsigned(&record.payload);
        mask_string(&record.payload, jg_mask_bytes);
        return true;
    case JG_RECORD_PHASES:
        jg_get_unsigned(&record.payload);
        jg_get_unsigned(&record.payload);
        mask_rows(record.payload, PHASE_NUMBERS);
        return true;
    case JG_RECORD_OPEN_PHASES:
    case JG_RECORD_SPANS:
        mask_rows(record.payload, SPAN_NUMBERS);
        return true;
    default:
        return false;
    }
}

bool jg_mask_records(void *bytes, size_t size)
{
    unsigned char *first = bytes;
    struct jg_cursor cursor = {first, first + size, false};
    bool is_changed = false;
    int64_t wasted_bytes = 0;
    while (jg_cursor_has_more(&cursor) && wasted_bytes < MOST_WASTED_BYTES) {
        const unsigned char *start = cursor.at;
        struct jg_record record;
        if (jg_get_record(&cursor, &record) != JG_RECORD_WHOLE) {
            wasted_bytes += record.payload.end - record.payload.at;
            cursor.at++;
        } else if (mask_payload(record)) {
            uLong checksum = crc32(0, start, (uInt)(record.payload.end - start));
            for (unsigned char *at = first + (record.payload.end - first); at < cursor.at; at++) {
                is_changed |= *at != (checksum & 0xff);
                *at = (unsigned char)checksum;
                checksum >>= 8;
            }
        }
    }
    return is_changed;
}
