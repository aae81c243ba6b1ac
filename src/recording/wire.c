#include "recording/wire.h"

#include <zlib.h>

enum {
    CHECKSUM_BYTES = 4,
    LONGEST_LENGTH_BYTES = 3
};

struct jg_cursor jg_cursor_over(const struct jg_buffer *buffer)
{
    const unsigned char *start = (const unsigned char *)jg_buffer_text(buffer);
    return (struct jg_cursor){start, start + buffer->size, false};
}

void jg_put_unsigned(struct jg_buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        jg_buffer_add_byte(out, (int)(value & 0x7f) | 0x80);
    jg_buffer_add_byte(out, (int)value);
}

void jg_put_signed(struct jg_buffer *out, int64_t value)
{
    uint64_t doubled = (uint64_t)value << 1;
    jg_put_unsigned(out, value < 0 ? ~doubled : doubled);
}

void jg_put_bytes(struct jg_buffer *out, const void *bytes, size_t size)
{
    jg_put_unsigned(out, size);
    jg_buffer_add(out, bytes, size);
}

void jg_put_text(struct jg_buffer *out, const char *text)
{
    jg_put_bytes(out, text, strlen(text));
}

void jg_put_header(struct jg_buffer *out)
{
    jg_buffer_add(out, JG_MAGIC, JG_MAGIC_BYTES);
    jg_buffer_add_byte(out, JG_FORMAT_VERSION);
}

void jg_put_record(struct jg_buffer *out, enum jg_record_type type, const struct jg_buffer *payload)
{
    size_t start = out->size;
    out->failed |= payload->failed || payload->size > JG_LARGEST_PAYLOAD;
    jg_buffer_add_byte(out, JG_RECORD_MARKER);
    jg_buffer_add_byte(out, (int)type);
    jg_put_bytes(out, payload->data, payload->size);
    if (out->failed)
        return;
    uLong checksum = crc32(0, (const Bytef *)out->data + start, (uInt)(out->size - start));
    for (int i = 0; i < CHECKSUM_BYTES; i++)
        jg_buffer_add_byte(out, (int)(checksum >> (8 * i) & 0xff));
}

struct jg_cursor jg_get_bytes(struct jg_cursor *cursor)
{
    uint64_t size = jg_get_unsigned(cursor);
    if (size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->failed = true;
        size = 0;
    }
    cursor->at += size;
    return (struct jg_cursor){cursor->at - size, cursor->at, cursor->failed};
}

void jg_get_text(struct jg_cursor *cursor, char *text, size_t capacity)
{
    struct jg_cursor bytes = jg_get_bytes(cursor);
    size_t size = (size_t)(bytes.end - bytes.at);
    if (size >= capacity)
        size = capacity - 1;
    memcpy(text, bytes.at, size);
    text[size] = '\0';
}

enum jg_framing jg_get_record(struct jg_cursor *cursor, struct jg_record *record)
{
    const unsigned char *start = cursor->at;
    record->payload = (struct jg_cursor){start, start, false};
    if (start < cursor->end && start[0] != JG_RECORD_MARKER)
        return JG_RECORD_INVALID;
    if (cursor->end - start < 2 + LONGEST_LENGTH_BYTES)
        return JG_RECORD_PARTIAL;

    struct jg_cursor length = {start + 2, start + 2 + LONGEST_LENGTH_BYTES, false};
    uint64_t size = jg_get_unsigned(&length);
    if (length.failed || size > JG_LARGEST_PAYLOAD)
        return JG_RECORD_INVALID;
    if ((uint64_t)(cursor->end - length.at) < size + CHECKSUM_BYTES)
        return JG_RECORD_PARTIAL;

    const unsigned char *end = length.at + size;
    record->type = start[1];
    record->payload = (struct jg_cursor){length.at, end, false};
    uLong stored = 0;
    for (int i = 0; i < CHECKSUM_BYTES; i++)
        stored |= (uLong)end[i] << (8 * i);
    if (stored != crc32(0, start, (uInt)(end - start)))
        return JG_RECORD_INVALID;
    cursor->at = end + CHECKSUM_BYTES;
    return JG_RECORD_WHOLE;
}
