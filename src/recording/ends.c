#include "recording/ends.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/number.h"

enum {
    /* Enough for an overview with all of 256 gauges, and the End. */
    TAIL_BYTES = 16 << 10,
    USUAL_HEAD_BYTES = 2 << 10,
    LONGEST_HEAD_BYTES = 2 * JG_LARGEST_PAYLOAD,
};

void jg_body_checksum_add(struct jg_body_checksum *checksum, const struct jg_buffer *records)
{
    struct jg_cursor cursor = jg_cursor_over(records);
    struct jg_record record;
    if (!checksum->has_begun && records->size >= JG_HEADER_BYTES)
        cursor.at += JG_HEADER_BYTES;
    while (!checksum->has_begun && jg_get_record(&cursor, &record) == JG_RECORD_WHOLE)
        checksum->has_begun = record.type == JG_RECORD_ALLOCATION;
    checksum->value = (uint32_t)crc32(checksum->value, cursor.at, (uInt)(cursor.end - cursor.at));
}

void jg_put_overview(struct jg_buffer *out, struct jg_body_checksum checksum,
                     const struct jg_buffer *figures)
{
    JG_AUTO_BUFFER payload = {.failed = figures->failed};
    jg_put_text(&payload, JG_VERSION);
    jg_put_unsigned(&payload, checksum.value);
    jg_buffer_add(&payload, figures->data, figures->size);
    jg_put_record(out, JG_RECORD_OVERVIEW, &payload);
}

/* Replaces `bytes` with a part of the file. */
static bool read_part(struct jg_buffer *bytes, int fd, int64_t offset, int64_t size)
{
    jg_buffer_clear(bytes);
    if (!jg_buffer_reserve(bytes, (size_t)size) ||
        pread(fd, bytes->data, (size_t)size, offset) != size)
        return false;
    bytes->size = (size_t)size;
    return true;
}

static bool has_only_whole_records(struct jg_cursor cursor)
{
    struct jg_record record;
    while (jg_cursor_has_more(&cursor) && jg_get_record(&cursor, &record) == JG_RECORD_WHOLE)
        continue;
    return cursor.at == cursor.end;
}

/* The last record of a type, if only whole records follow it. Returns where it begins, or NULL. */
static const unsigned char *find_last(const struct jg_buffer *tail, int type,
                                      struct jg_record *record)
{
    const struct jg_cursor whole = jg_cursor_over(tail);
    for (const unsigned char *at = whole.end;
         (at = memrchr(whole.at, JG_RECORD_MARKER, (size_t)(at - whole.at)));) {
        struct jg_cursor cursor = {at, whole.end, false};
        if (at + 1 < whole.end && at[1] == type &&
            jg_get_record(&cursor, record) == JG_RECORD_WHOLE)
            return has_only_whole_records(cursor) ? at : NULL;
    }
    return NULL;
}

static bool read_tail(struct jg_buffer *bytes, int fd, int64_t size)
{
    return read_part(bytes, fd, jg_max(size - TAIL_BYTES, 0), jg_min(size, TAIL_BYTES));
}

bool jg_read_end(int fd, int64_t size, struct jg_end *end)
{
    JG_AUTO_BUFFER tail = {0};
    struct jg_record record;
    if (!read_tail(&tail, fd, size) || !find_last(&tail, JG_RECORD_END, &record))
        return false;
    jg_fields_get(record.payload, jg_end_fields, end);
    return true;
}

static enum jg_framing take_head(struct jg_ends *ends, size_t *size)
{
    struct jg_cursor cursor = jg_cursor_over(&ends->bytes);
    if (ends->bytes.size < JG_HEADER_BYTES || memcmp(cursor.at, JG_MAGIC, JG_MAGIC_BYTES) != 0 ||
        cursor.at[JG_MAGIC_BYTES] != JG_FORMAT_VERSION)
        return JG_RECORD_INVALID;
    cursor.at += JG_HEADER_BYTES;
    jg_fields_reset(jg_labels_fields, &ends->labels);
    for (bool has_start = false;; has_start = true) {
        struct jg_record record;
        enum jg_framing framing = jg_get_record(&cursor, &record);
        if (framing != JG_RECORD_WHOLE)
            return framing;
        if (!has_start && record.type == JG_RECORD_START) {
            jg_fields_get(record.payload, jg_start_fields, &ends->start);
        } else if (has_start && record.type == JG_RECORD_LABELS) {
            jg_labels_get(&ends->labels, record.payload);
        } else {
            jg_fields_get(record.payload, jg_allocation_fields, &ends->allocation);
            *size = ends->bytes.size - (size_t)(cursor.end - cursor.at);
            return has_start && record.type == JG_RECORD_ALLOCATION ? JG_RECORD_WHOLE
                                                                    : JG_RECORD_INVALID;
        }
    }
}

/* Damage in the middle of a longer file goes unseen, but the overview was made before it. */
static struct jg_cursor find_overview(const struct jg_buffer *tail, size_t head_size, bool is_whole)
{
    struct jg_record record;
    const unsigned char *start = find_last(tail, JG_RECORD_OVERVIEW, &record);
    if (!start)
        return (struct jg_cursor){0};
    char version[sizeof((struct jg_start *)0)->version];
    jg_get_text(&record.payload, version, sizeof version);
    uint64_t checksum = jg_get_unsigned(&record.payload);
    const unsigned char *body = jg_cursor_over(tail).at + (is_whole ? head_size : 0);
    bool is_damaged =
        is_whole && (start < body || checksum != crc32(0, body, (uInt)(start - body)));
    return strcmp(version, JG_VERSION) == 0 && !is_damaged ? record.payload : (struct jg_cursor){0};
}

bool jg_ends_read(struct jg_ends *ends, const char *path)
{
    struct stat file;
    JG_AUTO_CLOSE fd = jg_open("%s", path);
    if (fd < 0 || fstat(fd, &file) < 0)
        return false;
    bool is_whole = file.st_size <= TAIL_BYTES;
    if (!is_whole) /* so that the kernel reads no samples ahead */
        posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    enum jg_framing framing = JG_RECORD_PARTIAL;
    size_t head_size = 0;
    int64_t size = 0, most = jg_min(file.st_size, LONGEST_HEAD_BYTES);
    while (framing == JG_RECORD_PARTIAL && size < most) {
        size = is_whole ? most : jg_clamp(4 * size, USUAL_HEAD_BYTES, most);
        framing =
            read_part(&ends->bytes, fd, 0, size) ? take_head(ends, &head_size) : JG_RECORD_INVALID;
    }
    if (framing != JG_RECORD_WHOLE)
        return false;
    jg_identity_find(&ends->identity, &ends->start, &ends->allocation);
    ends->identity.file_bytes = file.st_size;
    ends->identity.is_own_file = file.st_uid == geteuid();
    ends->overview = is_whole || read_tail(&ends->bytes, fd, file.st_size)
                         ? find_overview(&ends->bytes, head_size, is_whole)
                         : (struct jg_cursor){0};
    return true;
}

void jg_ends_free(struct jg_ends *ends)
{
    jg_buffer_free(&ends->start.command);
    jg_buffer_free(&ends->labels.pairs);
    jg_buffer_free(&ends->bytes);
}
