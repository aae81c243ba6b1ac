/* Forks the recorder, prints its messages and ends it, never waiting long for it. */
#pragma once

#include <limits.h>

#include "recorder/messages.h"
#include "watcher/logger.h"
#include "watcher/pusher.h"

enum {
    JG_WATCHER_FDS = 3
};

struct jg_watcher {
    pid_t recorder_pid; /* 0 if there is none, or once it is reaped */
    int socket_fd;      /* -1 once the recorder has gone */
    int reaped_fd;      /* for writing a struct jg_reaped */
    struct jg_pusher pusher;
    struct jg_logger logger; /* set after the start, if there is one */

    char path[PATH_MAX];
    /* If set, the summary goes here and is not printed, and standard error is never released. */
    struct jg_buffer *kept_summary;
    bool is_silent;
    bool summarised;
    bool ready;
    bool done;
    bool saved;
    bool warned_of_storage;
    bool job_started;
    struct jg_error refusal;
    int64_t release_stderr_at_us; /* of standard error, which the job has closed; or INT64_MAX */
    bool has_released_stderr;
    struct jg_buffer pending_text; /* for standard error, once that has room */
};

/* Forks the recorder. If that cannot run, the user is warned and the job goes on without it. */
void jg_watcher_start(struct jg_watcher *watcher, struct jg_plan *plan, struct jg_pusher pusher);
/* Waits a second at most for its first sample. Fails only if the job must not start. */
int jg_watcher_await_recorder(struct jg_watcher *watcher, struct jg_error *error);
/* Serves the recorder until one of JG_WATCHER_FDS descriptors can be read, or the time has come. A
 * negative descriptor is ignored, and INT64_MAX never comes. */
void jg_watcher_wait(struct jg_watcher *watcher, const int *fds, int64_t until_us);
/* Queues a line for standard error. The text may hold any bytes. */
void jg_watcher_print(struct jg_watcher *watcher, const char *prefix, const char *text);
/* Call after sending the end. Awaits the recorder and prints the summary, within two seconds
 * whatever happens. */
void jg_watcher_finish(struct jg_watcher *watcher);
/* After that, waits until the logger is done or gives up, or a signal on `signal_fd` asks to end.
 */
void jg_watcher_await_logger(struct jg_watcher *watcher, int signal_fd);
