/* The watcher's side of the link: starts the recorder, shows what it has to say, and never waits
 * long for it. */
#ifndef JG_RECORDER_WATCHER_H
#define JG_RECORDER_WATCHER_H

#include "recorder/link.h"
#include "recorder/pusher.h"

struct jg_watcher {
    pid_t recorder_pid; /* 0 if there is none, or once it is reaped */
    int link;           /* -1 once the recorder has gone */
    int reaped_fd;      /* for writing a struct jg_reaped */
    struct jg_pusher pusher;

    const char *path;
    bool summarised;
    bool ready;
    bool done;
    bool saved;
    bool warned_of_storage;
    bool job_started;
    struct jg_error refusal;
    struct jg_buffer unsaid; /* for standard error, once that has room */
};

/* Forks the recorder and waits a second at most for its first sample. Fails only if the job must
 * not start; if the recorder cannot run, the user is warned and the job goes on without it. */
int jg_watcher_start(struct jg_watcher *watcher, struct jg_plan *plan, struct jg_pusher pusher,
                     struct jg_error *error);
/* Serves the recorder until `fd` or `other_fd` can be read, or the time is up. A negative
 * descriptor is ignored, and a negative time never comes. */
void jg_watcher_wait(struct jg_watcher *watcher, int fd, int other_fd, int timeout_ms);
/* Queues a line for standard error. The text may hold any bytes. */
void jg_watcher_say(struct jg_watcher *watcher, const char *prefix, const char *text);
/* Ends the recording and prints the summary, within two seconds whatever happens. */
void jg_watcher_finish(struct jg_watcher *watcher, const struct jg_end *end,
                       const struct jg_reaped *reaped);

#endif
