#include "serve/stored.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "recording/ends.h"
#include "recording/shipping.h"

enum {
    CHUNK_BYTES = 16 << 10,
    KEPT_COMMAND_BYTES = 1024
};

void jg_fingerprint(char digits[24], const void *bytes, size_t size)
{
    unsigned long long hash = 0xcbf29ce484222325ULL; /* FNV-1a */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3ULL;
    snprintf(digits, 24, "%016llx", hash);
}

static void shorten(struct jg_buffer *command)
{
    if (command->size <= KEPT_COMMAND_BYTES)
        return;
    struct jg_buffer kept = {0};
    jg_buffer_add(&kept, command->data, KEPT_COMMAND_BYTES);
    jg_buffer_free(command);
    *command = kept;
}

static void take_start(struct jg_stored *stored, struct jg_cursor payload)
{
    jg_fields_get(payload, jg_start_fields, &stored->start);
    if (jg_id_is_plain(stored->start.id))
        jg_text_copy(stored->id, sizeof stored->id, stored->start.id);
    else
        jg_fingerprint(stored->id, payload.at, (size_t)(payload.end - payload.at));
    jg_text_copy(stored->job, sizeof stored->job, stored->id);
    shorten(&stored->start.command);
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    (void)reader;
    struct jg_stored *stored = context;
    jg_event_metrics_add(&stored->event_metrics, record);
    if (record->type == JG_RECORD_START && !stored->id[0]) {
        take_start(stored, record->payload);
    } else if (record->type == JG_RECORD_ALLOCATION) {
        jg_fields_get(record->payload, jg_allocation_fields, &stored->allocation);
        stored->has_allocation = true;
    } else if (record->type == JG_RECORD_END) {
        jg_fields_get(record->payload, jg_end_fields, &stored->end);
        stored->has_end = true;
    } else if (record->type == JG_RECORD_GPU) {
        struct jg_gpu_record gpu;
        jg_fields_get(record->payload, jg_gpu_record_fields, &gpu);
        jg_gpu_records_keep(&stored->gpus, &gpu);
    }
}

static void drop_reader(struct jg_stored *stored)
{
    if (stored->reader)
        jg_reader_free(stored->reader);
    free(stored->reader);
    stored->reader = NULL;
    jg_event_metrics_free(&stored->event_metrics);
}

struct jg_stored *jg_stored_new(const char *path, bool is_pushed)
{
    struct jg_stored *stored = calloc(1, sizeof *stored);
    if (!stored || !(stored->path = strdup(path))) {
        free(stored);
        return NULL;
    }
    stored->is_pushed = is_pushed;
    jg_fields_reset(jg_start_fields, &stored->start);
    jg_fields_reset(jg_allocation_fields, &stored->allocation);
    jg_fields_reset(jg_end_fields, &stored->end);
    return stored;
}

void jg_stored_free(struct jg_stored *stored)
{
    drop_reader(stored);
    jg_buffer_free(&stored->start.command);
    jg_buffer_free(&stored->gpus);
    free(stored->path);
    free(stored);
}

int64_t jg_modified_us(const struct stat *file)
{
    return file->st_mtim.tv_sec * JG_SECOND + file->st_mtim.tv_nsec / 1000;
}

bool jg_stored_is_behind(const struct jg_stored *stored, const struct stat *file)
{
    return file->st_size != stored->size || jg_modified_us(file) != stored->modified_us ||
           file->st_ino != stored->inode;
}

static bool is_quiet(const struct jg_stored *stored)
{
    /* After an end, that is long enough for a scraper to see the last sample. */
    return jg_real(jg_clock_us(CLOCK_REALTIME) - stored->modified_us) >
           jg_longest_silence_us(stored->has_end ? 0 : stored->start.interval_us);
}

bool jg_stored_is_live(const struct jg_stored *stored)
{
    return !stored->has_end && !is_quiet(stored);
}

void jg_stored_release_reader(struct jg_stored *stored, bool at_once)
{
    if (stored->reader && (at_once || is_quiet(stored)))
        drop_reader(stored);
}

int jg_stored_read(struct jg_stored *stored, int fd, bool in_full)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return -errno;
    if (!stored->reader) {
        if (!(stored->reader = calloc(1, sizeof *stored->reader)))
            return -ENOMEM;
        stored->reader->visitor = (struct jg_visitor){stored, NULL, take_record};
        stored->size = 0;
        stored->checksum = JG_CHECKSUM_OF_NOTHING;
    }
    stored->inode = file.st_ino;
    stored->modified_us = jg_modified_us(&file);

    struct jg_reader *reader = stored->reader;
    while (stored->size < file.st_size) {
        unsigned char chunk[CHUNK_BYTES];
        ssize_t got = pread(fd, chunk, sizeof chunk, stored->size);
        if (got <= 0)
            return got < 0 ? -errno : 0;
        stored->size += got;
        stored->checksum = (uint32_t)adler32(stored->checksum, chunk, (uInt)got);
        struct jg_error error;
        bool is_foreign = jg_reader_feed(reader, chunk, (size_t)got, &error) < 0;
        if (is_foreign || (!in_full && reader->has_key && is_quiet(stored))) {
            drop_reader(stored);
            stored->size = file.st_size;
            stored->has_end = jg_read_end(fd, stored->size, &stored->end);
            return is_foreign ? -error.code : 0;
        }
    }
    if (reader->pending.size == 0)
        jg_buffer_free(&reader->pending);
    return 0;
}
