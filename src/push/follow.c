#include "push/follow.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "options/console.h"
#include "push/remote/sender.h"
#include "recording/place.h"

#define LONGEST_PAUSE_US (5 * JG_SECOND)
/* For a file that a job is about to make. */
#define LONGEST_WAIT_FOR_FILE_US (2 * JG_SECOND)

struct loop {
    const struct jg_push_task *task;
    struct jg_http *http;
    struct jg_buffer transfers; /* of struct jg_transfer, those that are not settled */
    void *known_paths;          /* a tree of tsearch(), which owns them */
    int64_t began_us;
    int64_t progress_us; /* when a job last ran, or the collector last took something */
    bool has_failed, has_warned;

    bool some_may_grow;
    struct jg_error last_error; /* why the collector took no more in this round; code 0 if it did */
    bool error_is_of_one;       /* recording, so the others are still sent */
};

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void add_transfer(struct loop *loop, const char *path)
{
    if (tfind(path, &loop->known_paths, by_text))
        return;
    char *copy = strdup(path);
    if (copy && tsearch(copy, &loop->known_paths, by_text)) {
        jg_buffer_add(&loop->transfers, &(struct jg_transfer){.path = copy},
                      sizeof(struct jg_transfer));
    } else {
        free(copy);
        loop->transfers.failed = true;
    }
}

static void gather(struct loop *loop, const char *path)
{
    JG_AUTO_FOLDER listing = loop->task->own_id ? NULL : opendir(path);
    if (!listing) {
        if (!loop->task->watches || errno != ENOENT)
            add_transfer(loop, path);
        return;
    }
    JG_AUTO_BUFFER inside = {0};
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (!jg_names_recording(entry->d_name) || entry->d_type == DT_DIR)
            continue;
        jg_buffer_clear(&inside);
        jg_buffer_printf(&inside, "%s%s%s", path, jg_text_ends(path, "/") ? "" : "/",
                         entry->d_name);
        add_transfer(loop, jg_buffer_text(&inside));
    }
    if (inside.size == 0 && !loop->task->watches) {
        jg_complain("there are no recordings (*" JG_RECORDING_SUFFIX ") in %s", path);
        loop->has_failed = true;
    }
}

static bool is_last(const struct loop *loop)
{
    return loop->task->once || jg_stop_is_requested(loop->http->stop);
}

static bool may_appear(const struct loop *loop)
{
    return !is_last(loop) && (loop->task->own_id || loop->task->watches ||
                              jg_now_us() - loop->began_us < LONGEST_WAIT_FOR_FILE_US);
}

static bool may_grow(const struct loop *loop, const struct jg_transfer *transfer)
{
    /* Our own recorder is still at work if its watcher was killed. */
    if (loop->task->own_id)
        return !jg_stop_is_requested(loop->http->stop) || jg_transfer_may_grow(transfer);
    return !is_last(loop) && jg_transfer_may_grow(transfer);
}

static int64_t progress_of(const struct loop *loop, const struct jg_transfer *transfer)
{
    return loop->task->remote ? loop->task->remote->answered : transfer->offset;
}

/* Returns whether there is more to do for it. */
static bool send_one(struct loop *loop, struct jg_transfer *transfer)
{
    struct jg_error error;
    /* Both are asked first, so that nothing can be written between the last look and the answer. */
    bool is_expected = may_appear(loop);
    int status = jg_transfer_open(transfer, loop->task->own_id, &error);
    if (status == -ENODATA && is_expected)
        return true;
    bool grows = status == 0 && may_grow(loop, transfer);
    loop->some_may_grow |= grows;
    if (status == 0 && loop->last_error.code && !loop->error_is_of_one)
        return true;
    int64_t progress = progress_of(loop, transfer);
    if (status == 0 && loop->task->remote)
        status = jg_remote_send(loop->task->remote, transfer, grows, loop->http, &error);
    else if (status == 0)
        status = jg_transfer_send(transfer, loop->http, loop->task->url, &error);
    if (progress_of(loop, transfer) > progress)
        loop->progress_us = jg_now_us();

    if (status == -EAGAIN || status == -EACCES || status == -EBUSY) {
        loop->error_is_of_one = status == -EBUSY;
        loop->last_error = error;
        loop->last_error.code = -status;
        return true;
    }
    if (status < 0) {
        jg_complain("%s%s", loop->task->own_id ? "warning: " : "", error.text);
        loop->has_failed = true;
    } else if (status > 0 && !grows && !is_last(loop)) {
        jg_complain("warning: %s ends in an unfinished record, whose %d bytes were not pushed",
                    transfer->path, status);
    }
    return status >= 0 && grows && !transfer->has_end;
}

static void send_all(struct loop *loop)
{
    struct jg_error earlier = loop->last_error;
    loop->last_error.code = 0;
    loop->some_may_grow = false;
    JG_EACH_ITEM (transfer, &loop->transfers, struct jg_transfer) {
        if (loop->task->remote && jg_transfer_open(transfer, NULL, &(struct jg_error){0}) == 0)
            jg_remote_load_claims(loop->task->remote, transfer);
    }
    /* Under Retry-After the round only looks at the files, and the last error stands. */
    if (jg_now_us() < loop->http->not_before_us) {
        loop->last_error = earlier;
        loop->error_is_of_one = false;
    }
    size_t kept = 0;
    JG_EACH_ITEM (transfer, &loop->transfers, struct jg_transfer) {
        if (send_one(loop, transfer))
            JG_ITEMS(&loop->transfers, struct jg_transfer)[kept++] = *transfer;
        else
            jg_remote_forget(transfer);
    }
    loop->transfers.size = kept * sizeof(struct jg_transfer);
    /* A try that we cut short says less than the one before. */
    if (loop->last_error.code && earlier.code && jg_stop_is_overdue(loop->http->stop))
        loop->last_error = earlier;
    if (loop->some_may_grow || loop->task->watches)
        loop->progress_us = jg_now_us();
}

/* Whether the server has asked for a pause that we will not be here to see the end of. */
static bool must_wait_too_long(const struct loop *loop)
{
    int64_t not_before_us = loop->http->not_before_us;
    if (not_before_us <= jg_now_us())
        return false;
    if (jg_stop_is_requested(loop->http->stop))
        return not_before_us >= loop->http->stop->deadline_us;
    return !loop->some_may_grow && !loop->task->watches &&
           not_before_us - loop->progress_us > loop->task->timeout_us;
}

static bool should_give_up(const struct loop *loop)
{
    return loop->last_error.code == EACCES || jg_stop_is_overdue(loop->http->stop) ||
           (loop->last_error.code && (jg_now_us() - loop->progress_us >= loop->task->timeout_us ||
                                      must_wait_too_long(loop)));
}

static void give_up(struct loop *loop)
{
    loop->has_failed = true;
    if (must_wait_too_long(loop)) {
        struct jg_error cause = loop->last_error;
        jg_refuse(&loop->last_error, "%.400s; it asks for a pause of %s", cause.text,
                  jg_format_duration(jg_seconds(loop->http->not_before_us - jg_now_us())).text);
    }
    if (!loop->task->own_id) {
        jg_complain("%s", loop->last_error.text);
        return;
    }
    JG_AUTO_BUFFER command = {0};
    jg_text_add_shell_word(&command, loop->task->paths[0]);
    jg_buffer_add_text(&command, " --to ");
    jg_text_add_shell_word(&command, loop->task->url);
    jg_complain("warning: %s; send the rest with `jobgauge push %s`", loop->last_error.text,
                jg_buffer_text(&command));
}

/* At random, so that the clients of a collector that comes back do not all call at once. */
static int64_t pause_after(int failures)
{
    int64_t longest_us = jg_min(JG_SECOND / 2 << jg_min(failures, 8), LONGEST_PAUSE_US);
    return longest_us / 2 + (jg_now_us() * 7919 + getpid()) % (longest_us / 2);
}

bool jg_follow_recordings(const struct jg_push_task *task, struct jg_http *http)
{
    struct loop loop = {.task = task, .http = http};
    loop.began_us = loop.progress_us = jg_now_us();
    for (int failures = 0, count = 0;; count += count == 0) {
        int64_t began_us = jg_now_us();
        bool was_last = is_last(&loop);
        for (const char *const *path = task->paths; *path && (task->watches || !count); path++)
            gather(&loop, *path);
        send_all(&loop);
        if (loop.transfers.size == 0 && (!task->watches || was_last))
            break;
        if (should_give_up(&loop)) {
            if (loop.last_error.code)
                give_up(&loop);
            break;
        }
        if (loop.last_error.code && !loop.has_warned && !is_last(&loop)) {
            jg_complain("warning: %s; retrying", loop.last_error.text);
            loop.has_warned = true;
        }
        failures = loop.last_error.code ? failures + 1 : 0;
        int64_t pause_us = failures ? jg_min(pause_after(failures), task->timeout_us)
                                    : began_us + JG_SECOND - jg_now_us();
        int64_t asked_us = http->not_before_us + JG_MILLISECOND - jg_now_us();
        jg_stop_sleep(http->stop, jg_max(pause_us, jg_min(asked_us, LONGEST_PAUSE_US)));
    }
    if (loop.transfers.failed)
        loop.has_failed = jg_complain("cannot list the recordings: %s", strerror(ENOMEM));
    JG_EACH_ITEM (transfer, &loop.transfers, struct jg_transfer)
        jg_remote_forget(transfer);
    jg_buffer_free(&loop.transfers);
    tdestroy(loop.known_paths, free);
    return !loop.has_failed;
}
