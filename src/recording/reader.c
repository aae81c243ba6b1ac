#include "recording/reader.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"

/* Bytes that only look like records could keep the search going for hours. */
#define MOST_WASTED_BYTES JG_GIB

enum {
    CHUNK_BYTES = 64 * 1024
};

void (*jg_reader_progress)(size_t bytes);

static void pause_feeding(const struct jg_reader *reader)
{
    if (reader->after_feeding)
        reader->after_feeding(reader->after_context, reader);
}

static void take_sample(struct jg_reader *reader, const struct jg_record *record)
{
    if (record->type == JG_RECORD_KEY_SAMPLE) {
        jg_sample_reset(&reader->sample);
        reader->has_key = true;
    }
    reader->has_key = reader->has_key && jg_sample_get(record->payload, &reader->sample);
    if (!reader->has_key)
        reader->damage.skipped_samples++;
    else if (reader->visitor.sample)
        reader->visitor.sample(reader->visitor.context, reader);
}

static void take_record(struct jg_reader *reader, const struct jg_record *record)
{
    if (record->type == JG_RECORD_SERIES) {
        struct jg_series series;
        int index = jg_series_get(record->payload, &series);
        pause_feeding(reader);
        reader->definitions++;
        if (index >= 0)
            reader->series[index] = series;
        if (index >= reader->series_count)
            reader->series_count = index + 1;
    } else if (record->type == JG_RECORD_KEY_SAMPLE || record->type == JG_RECORD_SAMPLE) {
        take_sample(reader, record);
    } else if (reader->visitor.record) {
        reader->visitor.record(reader->visitor.context, reader, record);
    }
}

/* Returns 1 once the header is read, 0 if that needs more bytes, or an error. */
static int take_header(struct jg_reader *reader, bool at_end, struct jg_error *error)
{
    const struct jg_buffer *bytes = &reader->pending;
    if (bytes->size < JG_HEADER_BYTES && !at_end)
        return 0;
    if (bytes->size == 0)
        return jg_refuse(error, "it is empty: nothing was recorded");
    if (bytes->size < JG_HEADER_BYTES && memcmp(bytes->data, JG_MAGIC, bytes->size) == 0)
        return jg_refuse(error, "it is cut short inside its header: nothing is intact");

    int wrong = bytes->size < JG_HEADER_BYTES ? JG_MAGIC_BYTES : 0;
    for (int i = 0; i < JG_MAGIC_BYTES && wrong < JG_MAGIC_BYTES; i++)
        wrong += bytes->data[i] != JG_MAGIC[i];
    if (wrong > JG_MAGIC_BYTES / 2) {
        bool gzipped = bytes->size > 1 && memcmp(bytes->data, "\x1f\x8b", 2) == 0;
        return jg_refuse(error, "it is not a jobgauge recording%s",
                         gzipped ? " but a gzip file: unpack it first" : "");
    }
    int version = (unsigned char)bytes->data[JG_MAGIC_BYTES];
    if (version > JG_FORMAT_VERSION && wrong == 0)
        return jg_refuse(error,
                         "it has format version %d, which is newer than this jobgauge reads (%d): "
                         "upgrade jobgauge",
                         version, JG_FORMAT_VERSION);
    reader->damage.skipped_bytes += wrong + (version != JG_FORMAT_VERSION);
    jg_buffer_drop_front(&reader->pending, JG_HEADER_BYTES);
    reader->header_is_read = true;
    return 1;
}

static int take_pending(struct jg_reader *reader, bool at_end, struct jg_error *error)
{
    if (reader->pending.failed)
        return jg_fail(error, ENOMEM, "reading stopped");
    int status = reader->header_is_read ? 1 : take_header(reader, at_end, error);
    if (status <= 0)
        return status;

    struct jg_cursor cursor = jg_cursor_over(&reader->pending);
    const unsigned char *start = cursor.at;
    /* At the end of the file, a record that runs past it was cut, unless a valid one follows. */
    int64_t unfinished = 0;
    while (jg_cursor_has_more(&cursor)) {
        struct jg_record record = {.payload = {cursor.at, cursor.at, false}};
        enum jg_framing framing = reader->wasted_bytes < MOST_WASTED_BYTES
                                      ? jg_get_record(&cursor, &record)
                                      : JG_RECORD_INVALID;
        if (framing == JG_RECORD_WHOLE) {
            reader->damage.skipped_bytes += unfinished;
            unfinished = 0;
            take_record(reader, &record);
            continue;
        }
        if (framing == JG_RECORD_PARTIAL && !at_end)
            break;
        reader->wasted_bytes += record.payload.end - record.payload.at;
        reader->has_key = false;
        if (framing == JG_RECORD_PARTIAL || unfinished > 0)
            unfinished++;
        else
            reader->damage.skipped_bytes++;
        cursor.at++;
    }
    reader->damage.cut_bytes += unfinished;
    jg_buffer_drop_front(&reader->pending, (size_t)(cursor.at - start));
    return 0;
}

static int take_bytes(struct jg_reader *reader, const void *bytes, size_t size,
                      struct jg_error *error)
{
    if (jg_reader_progress)
        jg_reader_progress(size);
    jg_buffer_add(&reader->pending, bytes, size);
    return take_pending(reader, false, error);
}

int jg_reader_feed(struct jg_reader *reader, const void *bytes, size_t size, struct jg_error *error)
{
    int status = take_bytes(reader, bytes, size, error);
    pause_feeding(reader);
    return status;
}

int jg_reader_finish(struct jg_reader *reader, struct jg_error *error)
{
    int status = take_pending(reader, true, error);
    pause_feeding(reader);
    return status;
}

int jg_reader_read_file(struct jg_reader *reader, const char *path, struct jg_error *error)
{
    JG_AUTO_CLOSE fd = jg_open("%s", path);
    if (fd < 0)
        return jg_fail(error, -fd, "cannot read %s", path);
    char chunk[CHUNK_BYTES];
    struct jg_error cause;
    ssize_t got;
    do {
        got = read(fd, chunk, sizeof chunk);
        if (got < 0)
            return jg_fail(error, errno, "cannot read %s", path);
        int status = got > 0 ? take_bytes(reader, chunk, (size_t)got, &cause)
                             : jg_reader_finish(reader, &cause);
        if (status < 0)
            return jg_refuse(error, "cannot read %s: %s", path, cause.text);
    } while (got > 0);
    return 0;
}

void jg_reader_free(struct jg_reader *reader)
{
    jg_buffer_free(&reader->pending);
}

int jg_reader_find(const struct jg_reader *reader, enum jg_metric metric, const char *device)
{
    for (int i = 0; i < reader->series_count; i++) {
        const struct jg_series *series = &reader->series[i];
        if (series->metric == metric && series->name[0] && strcmp(series->device, device) == 0)
            return i;
    }
    return -1;
}
