#include "recording/shipping.h"

#include <ctype.h>

static enum jg_framing take_beginning(struct jg_cursor *cursor, struct jg_cursor *start)
{
    if (cursor->end - cursor->at < JG_HEADER_BYTES)
        return JG_RECORD_PARTIAL;
    if (memcmp(cursor->at, JG_MAGIC, JG_MAGIC_BYTES) != 0 ||
        cursor->at[JG_MAGIC_BYTES] != JG_FORMAT_VERSION)
        return JG_RECORD_INVALID;
    cursor->at += JG_HEADER_BYTES;
    struct jg_record record;
    enum jg_framing framing = jg_get_record(cursor, &record);
    if (framing != JG_RECORD_WHOLE)
        return framing;
    *start = record.payload;
    return record.type == JG_RECORD_START ? JG_RECORD_WHOLE : JG_RECORD_INVALID;
}

struct jg_whole_records jg_find_whole_records(const void *bytes, size_t size, bool has_header)
{
    const unsigned char *first = bytes;
    struct jg_cursor cursor = {first, first + size, false};
    struct jg_whole_records records = {.stop = JG_RECORD_WHOLE};
    if (has_header && (records.stop = take_beginning(&cursor, &records.start)) != JG_RECORD_WHOLE)
        return records;
    struct jg_record record;
    while (jg_cursor_has_more(&cursor) &&
           (records.stop = jg_get_record(&cursor, &record)) == JG_RECORD_WHOLE)
        records.has_end |= record.type == JG_RECORD_END;
    records.size = (size_t)(cursor.at - first);
    return records;
}

bool jg_id_is_plain(const char *id)
{
    size_t length = 0;
    while (isalnum((unsigned char)id[length]) || id[length] == '-' || id[length] == '_')
        length++;
    return length > 0 && length < sizeof(((struct jg_start *)0)->id) && !id[length];
}
