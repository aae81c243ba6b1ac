#include "push/parcel.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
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
static uint32_t chunk_seal; /* the last four bytes of its whole records, as they are in the file */

/* Fills `chunk` with up to `most` bytes from the offset. Returns how many it got. The file is
 * opened each time, which is what makes NFS show another host's writes. */
static int read_chunk(struct jg_parcel *parcel, int64_t most, struct jg_stretch *stretch,
                      struct jg_error *error)
{
    *stretch = (struct jg_stretch){0};
    JG_AUTO_CLOSE fd = jg_open("%s", parcel->path);
    ssize_t got = fd < 0 ? -1 : pread(fd, chunk, CHUNK_BYTES, parcel->offset);
    if (got < 0) {
        jg_fail(error, fd < 0 ? -fd : errno, "cannot read %s", parcel->path);
        return error->code == ENOENT ? -ENOENT : -EIO;
    }
    uint32_t seal;
    if (parcel->offset > 0 &&
        (pread(fd, &seal, sizeof seal, parcel->offset - (int64_t)sizeof seal) != sizeof seal ||
         seal != parcel->seal))
        return jg_refuse(error, "%s was replaced while it was being pushed", parcel->path);
    int wanted = (int)jg_min(most, got);
    *stretch = jg_stretch_of(chunk, (size_t)wanted, parcel->offset == 0);
    if (stretch->size > 0)
        memcpy(&chunk_seal, chunk + stretch->size - sizeof chunk_seal, sizeof chunk_seal);
    /* All of it, since the collector's copy may end inside a record. */
    if (!parcel->is_verbatim)
        parcel->has_secrets |= jg_mask_records(chunk, (size_t)got);
    return wanted;
}

static void pass_over(struct jg_parcel *parcel, const struct jg_stretch *stretch)
{
    if (stretch->size > 0)
        parcel->seal = chunk_seal;
    parcel->checksum = (uint32_t)adler32(parcel->checksum, chunk, (uInt)stretch->size);
    parcel->offset += (int64_t)stretch->size;
    parcel->has_end |= stretch->has_end;
}

/* The reader has the words for a foreign file and a newer format. */
static int refuse_beginning(const struct jg_parcel *parcel, size_t size, struct jg_error *error)
{
    static struct jg_reader reader;
    struct jg_error cause = {.text = "its first record is damaged"};
    reader.header_is_read = false;
    jg_reader_feed(&reader, chunk, size < JG_HEADER_BYTES ? size : JG_HEADER_BYTES, &cause);
    jg_reader_free(&reader);
    return jg_refuse(error, "cannot push %s: %s", parcel->path, cause.text);
}

int jg_parcel_open(struct jg_parcel *parcel, const char *wanted_id, struct jg_error *error)
{
    if (parcel->start.id[0])
        return 0;
    struct stat file;
    if (stat(parcel->path, &file) == 0 && !S_ISREG(file.st_mode))
        return jg_refuse(error, "cannot push %s: it is not a regular file", parcel->path);
    struct jg_stretch stretch;
    int got = read_chunk(parcel, CHUNK_BYTES, &stretch, error);
    if (got < 0)
        return got == -ENOENT ? -ENODATA : got;
    if (stretch.size == 0 && stretch.stop == JG_RECORD_INVALID && !wanted_id)
        return refuse_beginning(parcel, (size_t)got, error);
    if (stretch.size > 0) {
        jg_fields_get(stretch.start, jg_start_fields, &parcel->start);
        jg_buffer_free(&parcel->start.command);
    }
    if (stretch.size == 0 || (wanted_id && strcmp(parcel->start.id, wanted_id) != 0)) {
        parcel->start.id[0] = '\0';
        jg_refuse(error, "cannot push %s: nothing is recorded in it", parcel->path);
        return -ENODATA;
    }
    if (!jg_id_is_plain(parcel->start.id))
        return jg_refuse(error, "cannot push %s: its start record has no valid id", parcel->path);
    return 0;
}

bool jg_parcel_may_grow(const struct jg_parcel *parcel)
{
    JG_AUTO_CLOSE fd = jg_open("%s", parcel->path);
    struct stat file;
    struct jg_end end;
    if (fd < 0 || fstat(fd, &file) < 0 || jg_read_end(fd, file.st_size, &end))
        return false;
    enum jg_liveness liveness = jg_watcher_liveness(&parcel->start);
    double silent_us = jg_real(jg_clock_us(CLOCK_REALTIME) - file.st_mtime * JG_SECOND);
    double patience_us = liveness == JG_WATCHER_GONE
                             ? LAST_SAMPLES_US
                             : jg_longest_silence_us(parcel->start.interval_us);
    return liveness == JG_WATCHER_ALIVE || silent_us < patience_us;
}

struct receipt {
    int64_t size, checksum;
};

/* A collector that holds less than the offset is no error: its receipt says so. */
static int upload(const struct jg_parcel *parcel, struct jg_http *http, const char *url,
                  size_t size, struct receipt *receipt, struct jg_error *error)
{
    JG_AUTO_BUFFER target = {0};
    jg_buffer_printf(&target, "%s" JG_API "/recordings/%s/bytes?offset=%lld", url, parcel->start.id,
                     (long long)parcel->offset);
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
        jg_refuse(error, "%.100s refused %.150s: %.240s", url, parcel->path, reason);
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
static int compare(struct jg_parcel *parcel, const struct receipt *receipt, struct jg_error *error)
{
    if (receipt->size < parcel->offset) {
        parcel->offset = 0;
        parcel->has_end = false;
    }
    if (parcel->offset == 0)
        parcel->checksum = JG_CHECKSUM_OF_NOTHING;
    struct jg_stretch stretch;
    int got;
    do {
        got = read_chunk(parcel, receipt->size - parcel->offset, &stretch, error);
        if (got < 0)
            return got;
        pass_over(parcel, &stretch);
    } while (stretch.size > 0);
    if (parcel->offset + got != receipt->size ||
        adler32(parcel->checksum, chunk, (uInt)got) != (uLong)receipt->checksum)
        return jg_refuse(
            error, "cannot push %s: the collector already holds %s under the same recording id, %s",
            parcel->path, got == 0 && parcel->offset < receipt->size ? "more bytes" : "other bytes",
            parcel->start.id);
    parcel->is_in_step = true;
    return 0;
}

static int get_in_step(struct jg_parcel *parcel, const struct receipt *receipt,
                       struct jg_error *error)
{
    int status = compare(parcel, receipt, error);
    if (status != -EINVAL || !parcel->has_secrets || parcel->is_verbatim)
        return status;
    /* The collector may have the file as it is, and then only that can be added to. */
    parcel->is_verbatim = true;
    parcel->offset = 0;
    parcel->has_end = false;
    return compare(parcel, receipt, error);
}

int jg_parcel_send(struct jg_parcel *parcel, struct jg_http *http, const char *url,
                   struct jg_error *error)
{
    for (;;) {
        struct jg_stretch stretch = {0};
        int got = parcel->is_in_step ? read_chunk(parcel, CHUNK_BYTES, &stretch, error) : 0;
        if (got < 0)
            return got;
        if (parcel->is_in_step && stretch.size == 0 && stretch.stop == JG_RECORD_INVALID)
            return jg_refuse(error, "%s is damaged at byte %lld: only what comes before was pushed",
                             parcel->path, (long long)parcel->offset);
        if (parcel->is_in_step && stretch.size == 0)
            return got;

        struct receipt receipt;
        int status = upload(parcel, http, url, stretch.size, &receipt, error);
        bool was_in_step = parcel->is_in_step;
        parcel->is_in_step = false;
        if (status < 0)
            return status;
        if (http->status == 200)
            pass_over(parcel, &stretch);
        if (was_in_step && receipt.size < parcel->offset) {
            jg_refuse(error, "%.100s has lost part of %.300s", url, parcel->path);
            return -EAGAIN;
        }
        if ((status = get_in_step(parcel, &receipt, error)) < 0)
            return status;
    }
}
