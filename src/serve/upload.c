/* Appends what a client sends. The disk has the bytes before the reply says so. */
#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "recording/place.h"
#include "recording/shipping.h"
#include "serve/routes.h"
#include "serve/sync.h"

struct upload {
    struct jg_request *request;
    int64_t offset;
    int64_t unix_us;          /* from its Start record, if it has that */
    struct jg_stored *stored; /* NULL for a new recording */
    int fd;
    int close_code;
};

static bool check_records(struct upload *upload)
{
    struct jg_request *request = upload->request;
    if (request->body.size == 0)
        return true;
    struct jg_whole_records records =
        jg_find_whole_records(request->body.data, request->body.size, upload->offset == 0);
    if (records.stop != JG_RECORD_WHOLE && upload->offset == 0 && records.size == 0)
        return jg_request_refuse(request, MHD_HTTP_BAD_REQUEST,
                                 "these bytes do not begin a recording of format %d: nothing was "
                                 "stored",
                                 JG_FORMAT_VERSION);
    if (records.stop != JG_RECORD_WHOLE)
        return jg_request_refuse(request, MHD_HTTP_BAD_REQUEST,
                                 "the record at byte %lld is %s: nothing was stored",
                                 (long long)upload->offset + (long long)records.size,
                                 records.stop == JG_RECORD_PARTIAL ? "cut short" : "damaged");
    if (upload->offset > 0)
        return true;
    struct jg_start start = {0};
    jg_fields_get(records.start, jg_start_fields, &start);
    jg_buffer_free(&start.command);
    upload->unix_us = start.unix_us;
    return strcmp(start.id, request->name) == 0 ||
           jg_request_refuse(request, MHD_HTTP_BAD_REQUEST, "this recording's id is '%s', not '%s'",
                             start.id, request->name);
}

static bool check(struct upload *upload)
{
    struct jg_request *request = upload->request;
    const char *type = jg_request_header(request, "Content-Type");
    if (!type || strcasecmp(type, JG_UPLOAD_TYPE) != 0)
        return jg_request_refuse(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                                 "an upload needs Content-Type: " JG_UPLOAD_TYPE);
    if (!jg_id_is_plain(request->name))
        return jg_request_refuse(request, MHD_HTTP_BAD_REQUEST,
                                 "a recording's id is up to 23 letters, digits, - and _");
    return jg_request_count(request, "offset", 0, INT64_C(1) << 53, &upload->offset) &&
           check_records(upload);
}

static void close_file(struct upload *upload)
{
    if (upload->fd >= 0 && close(upload->fd) < 0)
        upload->close_code = errno;
    upload->fd = -1;
}

static bool open_stored(struct upload *upload)
{
    struct jg_store *store = upload->request->store;
    struct jg_stored *stored = jg_store_find(store, upload->request->name);
    if (stored)
        jg_store_look_at(store, stored->path);
    else if (upload->request->body.size > 0 && upload->offset == 0)
        jg_store_refresh(store);
    if (!(upload->stored = stored = jg_store_find(store, upload->request->name)))
        return true;
    if (stored->is_syncing) {
        upload->request->is_postponed = true;
        return false;
    }
    bool writes = stored->is_pushed && upload->request->body.size > 0;
    upload->fd = open(stored->path, (writes ? O_RDWR | O_NOFOLLOW : O_RDONLY) | O_CLOEXEC);
    int status = upload->fd < 0   ? -errno
                 : stored->reader ? 0
                                  : jg_store_read(store, stored, upload->fd, true);
    return status == 0 || jg_request_refuse_for_disk(upload->request, -status);
}

static bool open_repaired(struct upload *upload)
{
    if (!open_stored(upload))
        return false;
    if (!upload->stored || !jg_sync_repair(upload->stored))
        return true;
    jg_close(&upload->fd);
    return open_stored(upload);
}

/* Bytes come twice when a reply was lost. */
static bool check_repeated(const struct upload *upload, size_t size)
{
    for (size_t done = 0; done < size;) {
        char chunk[16 << 10];
        size_t wanted = size - done < sizeof chunk ? size - done : sizeof chunk;
        ssize_t got = pread(upload->fd, chunk, wanted, upload->offset + (int64_t)done);
        if (got <= 0)
            return jg_request_refuse_for_disk(upload->request, got < 0 ? errno : EIO);
        if (memcmp(chunk, upload->request->body.data + done, (size_t)got) != 0)
            return jg_request_refuse(upload->request, MHD_HTTP_CONFLICT,
                                     "other bytes are stored under this id: nothing was changed");
        done += (size_t)got;
    }
    return true;
}

/* The name is made of numbers that we format, so that no client chooses a path. */
static void name_file(const struct upload *upload, struct jg_buffer *path)
{
    char fingerprint[24], stamp[32] = "";
    jg_fingerprint(fingerprint, upload->request->name, strlen(upload->request->name));
    time_t seconds = jg_max(upload->unix_us, 0) / JG_SECOND;
    struct tm utc;
    if (gmtime_r(&seconds, &utc))
        strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &utc);
    jg_buffer_printf(path, "%s/" JG_PUSHED_PREFIX "%s-%s" JG_RECORDING_SUFFIX,
                     upload->request->store->folder, stamp, fingerprint);
}

static bool create(struct upload *upload)
{
    struct jg_store *store = upload->request->store;
    JG_AUTO_BUFFER path = {0};
    name_file(upload, &path);
    /* A collector that was killed in its first write leaves a file that shows no id. */
    const struct jg_stored *remains = jg_store_look_at(store, jg_buffer_text(&path));
    if (remains && !remains->id[0])
        unlink(path.data);
    upload->fd = open(jg_buffer_text(&path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      jg_store_file_mode(store));
    if (upload->fd < 0)
        return jg_request_refuse_for_disk(upload->request, errno);
    int status = jg_write_all(upload->fd, upload->request->body.data, upload->request->body.size);
    if (status < 0)
        unlink(path.data);
    close_file(upload);
    upload->stored = jg_store_look_at(store, path.data);
    return upload->stored ||
           jg_request_refuse_for_disk(upload->request, status < 0 ? -status : ENOMEM);
}

static bool append(struct upload *upload, const char *bytes, size_t size)
{
    struct jg_stored *stored = upload->stored;
    lseek(upload->fd, stored->size, SEEK_SET);
    int status = jg_write_all(upload->fd, bytes, size);
    if (status < 0)
        (void)!ftruncate(upload->fd, stored->size);
    else
        status = jg_store_read(upload->request->store, stored, upload->fd, true);
    return status == 0 || jg_request_refuse_for_disk(upload->request, -status);
}

static bool store_body(struct upload *upload)
{
    struct jg_request *request = upload->request;
    const struct jg_stored *stored = upload->stored;
    int64_t held = stored ? stored->size : 0;
    if (upload->offset > held)
        return jg_request_refuse(request, MHD_HTTP_RANGE_NOT_SATISFIABLE,
                                 "the collector holds %lld bytes: resume from that offset",
                                 (long long)held);
    size_t repeated = (size_t)jg_min(held - upload->offset, (int64_t)request->body.size);
    size_t fresh = request->body.size - repeated;
    if (!check_repeated(upload, repeated) || fresh == 0)
        return request->status == MHD_HTTP_OK;
    if (stored && stored->has_end)
        return jg_request_refuse(request, MHD_HTTP_CONFLICT, "this recording has ended");
    if (stored && !stored->is_pushed)
        return jg_request_refuse(request, MHD_HTTP_LOCKED,
                                 "a shorter copy, %s, was not pushed but copied to the collector, "
                                 "which never writes to such a file",
                                 stored->path);
    if (!jg_store_make_room(request->store, (int64_t)fresh, stored))
        return jg_request_refuse(request, MHD_HTTP_INSUFFICIENT_STORAGE,
                                 "running jobs fill the collector's --max-size of %s, or its %d "
                                 "files",
                                 jg_format_size(jg_real(request->store->max_bytes)).text,
                                 JG_MOST_STORED);
    return stored ? append(upload, request->body.data + repeated, fresh) : create(upload);
}

static void add_number(struct jg_request *request, const char *header, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)value);
    jg_request_add_header(request, header, text);
}

void jg_answer_upload(struct jg_request *request)
{
    struct upload upload = {.request = request, .fd = -1};
    bool is_open = check(&upload) && open_repaired(&upload);
    int64_t old_size = upload.stored ? upload.stored->size : 0;
    bool is_stored = is_open && store_body(&upload);
    close_file(&upload);
    int64_t size = upload.stored ? upload.stored->size : 0;
    int64_t checksum = upload.stored ? upload.stored->checksum : JG_CHECKSUM_OF_NOTHING;
    if (is_open) {
        add_number(request, JG_SIZE_HEADER, size);
        add_number(request, JG_CHECKSUM_HEADER, checksum);
    }
    /* A refusal tells the size too, and a collector that was killed may have left it unsynced. */
    if (is_open && upload.stored)
        jg_sync_begin(request, upload.stored, old_size, upload.close_code);
    if (!is_stored)
        return;
    jg_json_open(&request->json, NULL, '{');
    jg_json_integer(&request->json, "size", size);
    jg_json_integer(&request->json, "adler32", checksum);
    jg_json_close(&request->json, '}');
}
