#include "push/remote/sender.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "options/console.h"
#include "options/push.h"
#include "options/token.h"
#include "push/remote/message.h"
#include "push/remote/stream.h"

/* For the reply to a request that is under way when our time is up: without it, the next pusher
 * would have to send the same samples. */
#define LAST_REPLY_US (3 * JG_SECOND)

enum {
    FULL_REQUEST_BYTES = 512 << 10,
    MOST_MOMENTS = 1024,
    /* Small, since a few bytes of a recording can stand for a whole moment. */
    CHUNK_BYTES = 512,
};

struct jg_remote_progress {
    struct jg_remote_stream *stream;
    struct jg_checkpoint checkpoint;
    /* Prometheus refuses a whole request for one sample that is too old, and a refusal is final. So
     * requests hold one moment until one is taken, and good samples do not share a bad one's fate.
     */
    size_t most_moments;
    int64_t refused, refused_from_ms, refused_until_ms;
    char reason[200];
    struct jg_error loss;   /* of the file, which is told once its series are ended */
    char tail[CHUNK_BYTES]; /* the bytes last read, to know the file again */
    size_t tail_size;
};

const char *const jg_remote_headers[] = {"Content-Type: application/x-protobuf",
                                         "Content-Encoding: snappy",
                                         "X-Prometheus-Remote-Write-Version: 0.1.0", NULL};

int jg_remote_open(struct jg_remote *remote, const struct jg_arguments *arguments, const char *url,
                   struct jg_http *http, struct jg_error *error)
{
    *remote = (struct jg_remote){url, (int)jg_min((int64_t)strcspn(url, "?"), 100), 15 * JG_SECOND,
                                 .claims = {.url = url}};
    if (jg_arguments_read(arguments, &jg_step_option, jg_parse_duration, &remote->step_us, error) <
        0)
        return -error->code;
    if (remote->step_us < 10 * JG_MILLISECOND || remote->step_us > 3600 * JG_SECOND)
        return jg_refuse(error, "--step must be from 10ms to 1h");
    /* Hosted receivers want a user and a password, which a URL would show to other users. */
    curl_easy_setopt(http->curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
    http->last_reply_us = LAST_REPLY_US;
    /* Each running recording holds a few locks. */
    jg_raise_descriptor_limit();
    return jg_remote_prepare(error);
}

/* Returns 0 if it was taken, or 1 if it was refused for good. */
static int post(struct jg_remote *remote, struct jg_http *http, const char *message, size_t size,
                struct jg_error *error)
{
    if (!jg_remote_compress(&remote->body, message, size))
        return jg_fail(error, ENOMEM, "cannot compress a request");
    struct jg_error cause;
    int status =
        jg_http_send(http, "POST", remote->url, remote->body.data, remote->body.size, &cause);
    if (status < 0) {
        jg_refuse(error, "cannot reach %.*s: %.350s", remote->shown_length, remote->url,
                  cause.text);
        return status == -EAGAIN ? status : -EACCES;
    }
    long code = http->status;
    if (code / 100 == 2)
        return 0;
    const char *reply = jg_buffer_text(&http->reply);
    jg_refuse(error, "%.*s answers %ld: %.*s%s", remote->shown_length, remote->url, code,
              (int)jg_min((int64_t)strcspn(reply, "\r\n"), 160), reply,
              code == 401 || code == 403 ? "; give its token in $" JG_REMOTE_WRITE_TOKEN
                                           ", or a login in ~/.netrc"
              : code == 404 || code == 405 ? "; the path is usually /api/v1/write"
              : code / 100 == 3            ? "; redirects are not followed, so give the final URL"
                                           : "");
    if (jg_http_may_pass_later(http))
        return -EAGAIN;
    /* The others are about the address or the sender, and would meet every request. */
    return code == 400 || code == 409 || code == 413 || code == 422 ? 1 : -EACCES;
}

static void count_refusal(struct jg_remote_progress *progress, const struct jg_moment *moments,
                          size_t count, const struct jg_error *error)
{
    if (progress->refused == 0) {
        progress->refused_from_ms = moments[0].position.time_ms;
        snprintf(progress->reason, sizeof progress->reason, "%.199s", error->text);
        if (!progress->stream->has_ended)
            jg_complain("warning: %s; going on with later samples", error->text);
    }
    for (size_t i = 0; i < count; i++)
        progress->refused += moments[i].samples;
    progress->refused_until_ms = moments[count - 1].position.time_ms;
}

/* Sending twice after a restart is better than not sending at all. */
static void save_checkpoint(struct jg_remote *remote, const struct jg_checkpoint *checkpoint)
{
    int status = checkpoint->fd < 0 ? 0 : jg_checkpoint_write(checkpoint);
    if (status < 0 && !remote->has_warned)
        jg_complain("warning: cannot save how much was sent in %s: %s",
                    jg_buffer_text(&checkpoint->path), strerror(-status));
    remote->has_warned |= status < 0;
}

static int send_waiting(struct jg_remote *remote, struct jg_remote_progress *progress,
                        struct jg_http *http, struct jg_error *error)
{
    struct jg_remote_stream *stream = progress->stream;
    if (stream->bytes.failed || stream->moments.failed)
        return jg_fail(error, ENOMEM, "cannot make a request");
    while (stream->moments.size > 0) {
        const struct jg_moment *moments = JG_ITEMS(&stream->moments, struct jg_moment);
        size_t count = 0, size = 0;
        while (count < JG_ITEM_COUNT(&stream->moments, struct jg_moment) &&
               (count == 0 || count < progress->most_moments) && size < FULL_REQUEST_BYTES)
            size += moments[count++].size;
        int status = post(remote, http, stream->bytes.data, size, error);
        if (status < 0)
            return status;
        remote->answered++;
        progress->checkpoint.position = moments[count - 1].position;
        save_checkpoint(remote, &progress->checkpoint);
        if (status > 0)
            count_refusal(progress, moments, count, error);
        progress->most_moments =
            status > 0 ? 1
                       : (size_t)jg_clamp(2 * (int64_t)count, (int64_t)progress->most_moments,
                                          MOST_MOMENTS);
        jg_buffer_drop_front(&stream->bytes, size);
        jg_buffer_drop_front(&stream->moments, count * sizeof *moments);
    }
    return 0;
}

/* Returns 1 if it stopped with a full request, or 0 at the end of the file. */
static int read_on(struct jg_transfer *transfer, struct jg_error *error)
{
    struct jg_remote_stream *stream = transfer->remote->stream;
    JG_AUTO_CLOSE fd = jg_open("%s", transfer->path);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) < 0)
        return jg_fail(error, fd < 0 ? -fd : errno, "cannot read %s", transfer->path);
    struct jg_remote_progress *progress = transfer->remote;
    char chunk[CHUNK_BYTES];
    if (pread(fd, chunk, progress->tail_size, transfer->offset - (int64_t)progress->tail_size) !=
            (ssize_t)progress->tail_size ||
        memcmp(chunk, progress->tail, progress->tail_size) != 0)
        return jg_refuse(error, "%s was replaced while it was being pushed", transfer->path);
    stream->digest->modified_us = file.st_mtime * JG_SECOND;
    while (stream->bytes.size < FULL_REQUEST_BYTES) {
        ssize_t got = pread(fd, chunk, sizeof chunk, transfer->offset);
        if (got <= 0)
            return got == 0 ? 0 : jg_fail(error, EIO, "cannot read %s", transfer->path);
        memcpy(progress->tail, chunk, progress->tail_size = (size_t)got);
        transfer->offset += got;
        if (jg_reader_feed(&stream->digest->reader, chunk, (size_t)got, error) < 0)
            return -EIO;
    }
    return 1;
}

static int report_refusals(const struct jg_transfer *transfer, struct jg_error *error)
{
    const struct jg_remote_progress *progress = transfer->remote;
    double now = jg_seconds(jg_clock_us(CLOCK_REALTIME));
    return jg_refuse(
        error, "%lld of %lld samples of %.120s were refused, from %s to %s old: %s",
        (long long)progress->refused, (long long)progress->stream->sample_count, transfer->path,
        jg_format_duration(jg_larger(now - (double)progress->refused_from_ms / 1e3, 0)).text,
        jg_format_duration(jg_larger(now - (double)progress->refused_until_ms / 1e3, 0)).text,
        progress->reason);
}

static void restore_claims(struct jg_remote *remote, const struct jg_checkpoint *checkpoint)
{
    JG_EACH_ITEM (span, &checkpoint->spans, const struct jg_claim_span)
        jg_claims_restore(&remote->claims, span);
}

void jg_remote_load_claims(struct jg_remote *remote, struct jg_transfer *transfer)
{
    if (transfer->has_loaded_claims)
        return;
    transfer->has_loaded_claims = true;
    struct jg_checkpoint checkpoint;
    jg_checkpoint_open(&checkpoint, transfer->path, &transfer->start, remote->url,
                       &(struct jg_error){0});
    jg_checkpoint_read(&checkpoint);
    restore_claims(remote, &checkpoint);
    jg_checkpoint_close(&checkpoint);
}

/* Takes the recording over from whoever has sent it so far. */
static int begin(struct jg_remote *remote, struct jg_transfer *transfer, struct jg_error *error)
{
    if (!(transfer->remote = calloc(1, sizeof *transfer->remote)))
        return jg_fail(error, ENOMEM, "cannot push %s", transfer->path);
    struct jg_checkpoint *checkpoint = &transfer->remote->checkpoint;
    if (jg_checkpoint_open(checkpoint, transfer->path, &transfer->start, remote->url, error) < 0) {
        if (!remote->has_warned)
            jg_complain("warning: %s", error->text);
        remote->has_warned = true;
    } else if (!jg_checkpoint_lock(checkpoint)) {
        jg_remote_forget(transfer);
        jg_refuse(error, "another pusher is sending %.300s to the same URL", transfer->path);
        return -EBUSY;
    }
    if (!jg_checkpoint_read(checkpoint))
        jg_complain("warning: %s is damaged, so %s is sent from its start",
                    jg_buffer_text(&checkpoint->path), transfer->path);
    restore_claims(remote, checkpoint);
    transfer->remote->stream = jg_remote_stream_new(&remote->claims, checkpoint, remote->step_us);
    if (!transfer->remote->stream)
        return jg_fail(error, ENOMEM, "cannot push %s", transfer->path);
    struct stat file;
    transfer->remote->stream->has_ended = checkpoint->complete_size > 0 &&
                                          stat(transfer->path, &file) == 0 &&
                                          file.st_size == checkpoint->complete_size;
    return 0;
}

static int catch_up(struct jg_remote *remote, struct jg_transfer *transfer, bool grows,
                    struct jg_http *http, struct jg_error *error)
{
    struct jg_remote_stream *stream = transfer->remote->stream;
    for (bool has_more = !stream->has_ended;;) {
        int status = send_waiting(remote, transfer->remote, http, error);
        if (status < 0)
            return status;
        if (!has_more)
            break;
        status = read_on(transfer, &transfer->remote->loss);
        has_more = status > 0;
        if (status < 0 || (!has_more && (!grows || stream->digest->has_end))) {
            jg_reader_finish(&stream->digest->reader, error);
            jg_remote_stream_end(stream, status >= 0);
        }
    }
    if (stream->digest->has_end && !transfer->remote->loss.code) {
        transfer->remote->checkpoint.complete_size = transfer->offset;
        save_checkpoint(remote, &transfer->remote->checkpoint);
    }
    return 0;
}

int jg_remote_send(struct jg_remote *remote, struct jg_transfer *transfer, bool grows,
                   struct jg_http *http, struct jg_error *error)
{
    int status = transfer->remote ? 0 : begin(remote, transfer, error);
    /* While the other follows a running job, nothing is amiss: we only stand by. */
    if (status < 0)
        return status == -EBUSY && jg_transfer_may_grow(transfer) ? 0 : status;
    int64_t answered = remote->answered;
    status = catch_up(remote, transfer, grows, http, error);
    if (remote->answered > answered)
        fdatasync(transfer->remote->checkpoint.fd);
    if (status < 0)
        return status;

    const struct jg_remote_stream *stream = transfer->remote->stream;
    if (transfer->remote->loss.code)
        return jg_refuse(error, "%s", transfer->remote->loss.text);
    transfer->has_end = stream->has_ended;
    const struct jg_damage *damage = &stream->digest->reader.damage;
    if (stream->has_ended && damage->skipped_bytes > 0)
        jg_complain("warning: %s is damaged: %lld bytes of it were skipped", transfer->path,
                    (long long)damage->skipped_bytes);
    return stream->has_ended && transfer->remote->refused > 0 ? report_refusals(transfer, error)
                                                              : 0;
}

void jg_remote_forget(struct jg_transfer *transfer)
{
    if (!transfer->remote)
        return;
    jg_remote_stream_free(transfer->remote->stream);
    jg_checkpoint_close(&transfer->remote->checkpoint);
    free(transfer->remote);
    transfer->remote = NULL;
}

void jg_remote_close(struct jg_remote *remote)
{
    jg_claims_free(&remote->claims);
    jg_buffer_free(&remote->body);
}
