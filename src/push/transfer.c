#include "push/transfer.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/units.h"
#include "recording/ends.h"
#include "recording/masking.h"
#include "recording/place.h"
#include "recording/reader.h"

/* A recorder writes its last samples after its watcher has been killed. */
#define LAST_SAMPLES_US (3 * JG_SECOND)

enum {
    /* Room for the largest record. Less than the collector takes, since it must hold the chunks of
     * all its clients when they catch up together. */
    CHUNK_BYTES = JG_LARGEST_PAYLOAD + 64
};

static unsigned char chunk[CHUNK_BYTES];
static uint32_t
    chunk_last_crc; /* the last four bytes of its whole records, as they are in the file */

/* Fills `chunk` with up to `most` bytes from the offset. Returns how many it got. The file is
 * opened each time, which is what makes NFS show another host's writes. */
static int read_chunk(struct jg_transfer *transfer, int64_t most, struct jg_whole_records *records,
                      struct jg_error *error)
{
    *records = (struct jg_whole_records){0};
    JG_AUTO_CLOSE fd = jg_open("%s", transfer->path);
    ssize_t got = fd < 0 ? -1 : pread(fd, chunk, CHUNK_BYTES, transfer->offset);
    if (got < 0) {
        jg_fail(error, fd < 0 ? -fd : errno, "cannot read %s", transfer->path);
        return error->code == ENOENT ? -ENOENT : -EIO;
    }
    uint32_t last_crc;
    if (transfer->offset > 0 &&
        (pread(fd, &last_crc, sizeof last_crc, transfer->offset - (int64_t)sizeof last_crc) !=
             sizeof last_crc ||
         last_crc != transfer->last_crc))
        return jg_refuse(error, "%s was replaced while it was being pushed", transfer->path);
    int wanted = (int)jg_min(most, got);
    *records = jg_find_whole_records(chunk, (size_t)wanted, transfer->offset == 0);
    if (records->size > 0)
        memcpy(&chunk_last_crc, chunk + records->size - sizeof chunk_last_crc,
               sizeof chunk_last_crc);
    /* All of it, since the collector's copy may end inside a record. */
    if (!transfer->is_verbatim)
        transfer->has_secrets |= jg_mask_records(chunk, (size_t)got);
    return wanted;
}

static void pass_over(struct jg_transfer *transfer, const struct jg_whole_records *records)
{
    if (records->size > 0)
        transfer->last_crc = chunk_last_crc;
    transfer->checksum = (uint32_t)adler32(transfer->checksum, chunk, (uInt)records->size);
    transfer->offset += (int64_t)records->size;
    transfer->has_end |= records->has_end;
}

/* The reader has the words for a foreign file and a newer format. */
static int refuse_beginning(const struct jg_transfer *transfer, size_t size, struct jg_error *error)
{
    static struct jg_reader reader;
    struct jg_error cause = {.text = "its first record is damaged"};
    reader.header_is_read = false;
    jg_reader_feed(&reader, chunk, size < JG_HEADER_BYTES ? size : JG_HEADER_BYTES, &cause);
    jg_reader_free(&reader);
    return jg_refuse(error, "cannot push %s: %s", transfer->path, cause.text);
}

int jg_transfer_open(struct jg_transfer *transfer, const char *wanted_id, struct jg_error *error)
{
    if (transfer->start.id[0])
        return 0;
    struct stat file;
    if (stat(transfer->path, &file) == 0 && !S_ISREG(file.st_mode))
        return jg_refuse(error, "cannot push %s: it is not a regular file", transfer->path);
    struct jg_whole_records records;
    int got = read_chunk(transfer, CHUNK_BYTES, &records, error);
    if (got < 0)
        return got == -ENOENT ? -ENODATA : got;
    if (records.size == 0 && records.stop == JG_RECORD_INVALID && !wanted_id)
        return refuse_beginning(transfer, (size_t)got, error);
    if (records.size > 0) {
        jg_fields_get(records.start, jg_start_fields, &transfer->start);
        jg_buffer_free(&transfer->start.command);
    }
    if (records.size == 0 || (wanted_id && strcmp(transfer->start.id, wanted_id) != 0)) {
        transfer->start.id[0] = '\0';
        jg_refuse(error, "cannot push %s: nothing is recorded in it", transfer->path);
        return -ENODATA;
    }
    if (!jg_id_is_plain(transfer->start.id))
        return jg_refuse(error, "cannot push %s: its start record has no valid id", transfer->path);
    return 0;
}

bool jg_transfer_may_grow(const struct jg_transfer *transfer)
{
    JG_AUTO_CLOSE fd = jg_open("%s", transfer->path);
    struct stat file;
    struct jg_end end;
    if (fd < 0 || fstat(fd, &file) < 0 || jg_read_end(fd, file.st_size, &end))
        return false;
    enum jg_liveness liveness = jg_watcher_liveness(&transfer->start);
    double silent_us = jg_real(jg_clock_us(CLOCK_REALTIME) - file.st_mtime * JG_SECOND);
    double patience_us = liveness == JG_WATCHER_GONE
                             ? LAST_SAMPLES_US
                             : jg_longest_silence_us(transfer->start.interval_us);
    return liveness == JG_WATCHER_ALIVE || silent_us < patience_us;
}

struct receipt {
    int64_t size, checksum;
};

/* A collector that holds less than the offset is no error: its receipt says so. */
static int upload(const struct jg_transfer *transfer, struct jg_http *http, const char *url,
                  size_t size, struct receipt *receipt, struct jg_error *error)
{
    JG_AUTO_BUFFER target = {0};
    jg_buffer_printf(&target, "%s" JG_API "/recordings/%s/bytes?offset=%lld", url,
                     transfer->start.id, (long long)transfer->offset);
    struct jg_error cause;
    int status = jg_http_send(http, "PUT", jg_buffer_text(&target), chunk, size, &cause);
    if (status < 0) {
        jg_refuse(error, "cannot reach %.100s: %.350s", url, cause.text);
        return status == -EAGAIN ? status : -EACCES;
    }
    *receipt = (struct receipt){jg_parse_count(jg_http_header(http, JG_SIZE_HEADER)),
                                jg_parse_count(jg_http_header(http, JG_CHECKSUM_HEADER))};
    long code = http->status;
    if ((code == 200 || code == 416) && jg_known(receipt->size) && jg_known(receipt->checksum))
        return 0;
    const char *reason = jg_http_header(http, JG_ERROR_HEADER);
    if (*reason)
        jg_refuse(error, "%.100s refused %.150s: %.240s", url, transfer->path, reason);
    else
        jg_refuse(error, "%.100s answered with status %ld, and not as `jobgauge serve` does", url,
                  code);
    if (code == 423)
        return -EBUSY;
    if (jg_http_may_pass_later(http))
        return -EAGAIN;
    return *reason && (code == 400 || code == 409) ? -EINVAL : -EACCES;
}

/* Moves to the last start of a record within what the collector holds, which may end inside one if
 * it was killed while writing, and checks that those bytes are ours. */
static int compare(struct jg_transfer *transfer, const struct receipt *receipt,
                   struct jg_error *error)
{
    if (receipt->size < transfer->offset) {
        transfer->offset = 0;
        transfer->has_end = false;
    }
    if (transfer->offset == 0)
        transfer->checksum = JG_CHECKSUM_OF_NOTHING;
    struct jg_whole_records records;
    int got;
    do {
        got = read_chunk(transfer, receipt->size - transfer->offset, &records, error);
        if (got < 0)
            return got;
        pass_over(transfer, &records);
    } while (records.size > 0);
    if (transfer->offset + got != receipt->size ||
        adler32(transfer->checksum, chunk, (uInt)got) != (uLong)receipt->checksum)
        return jg_refuse(
            error, "cannot push %s: the collector already holds %s under the same recording id, %s",
            transfer->path,
            got == 0 && transfer->offset < receipt->size ? "more bytes" : "other bytes",
            transfer->start.id);
    transfer->is_in_sync = true;
    return 0;
}

static int resync(struct jg_transfer *transfer, const struct receipt *receipt,
                  struct jg_error *error)
{
    int status = compare(transfer, receipt, error);
    if (status != -EINVAL || !transfer->has_secrets || transfer->is_verbatim)
        return status;
    /* The collector may have the file as it is, and then only that can be added to. */
    transfer->is_verbatim = true;
    transfer->offset = 0;
    transfer->has_end = false;
    return compare(transfer, receipt, error);
}

int jg_transfer_send(struct jg_transfer *transfer, struct jg_http *http, const char *url,
                     struct jg_error *error)
{
    for (;;) {
        struct jg_whole_records records = {0};
        int got = transfer->is_in_sync ? read_chunk(transfer, CHUNK_BYTES, &records, error) : 0;
        if (got < 0)
            return got;
        if (transfer->is_in_sync && records.size == 0 && records.stop == JG_RECORD_INVALID)
            return jg_refuse(error, "%s is damaged at byte %lld: only what comes before was pushed",
                             transfer->path, (long long)transfer->offset);
        if (transfer->is_in_sync && records.size == 0)
            return got;

        struct receipt receipt;
        int status = upload(transfer, http, url, records.size, &receipt, error);
        bool was_in_sync = transfer->is_in_sync;
        transfer->is_in_sync = false;
        if (status < 0)
            return status;
        if (http->status == 200)
            pass_over(transfer, &records);
        if (was_in_sync && receipt.size < transfer->offset) {
            jg_refuse(error, "%.100s has lost part of %.300s", url, transfer->path);
            return -EAGAIN;
        }
        if ((status = resync(transfer, &receipt, error)) < 0)
            return status;
    }
}
