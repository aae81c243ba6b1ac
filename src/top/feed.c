#include "top/feed.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/text.h"
#include "top/snapshot/fill.h"

#define PROGRESS_EVERY_US (100 * JG_MILLISECOND)
/* The second look comes soon, since a process's use of the CPU needs two readings. */
#define FIRST_PAUSE_US (300 * JG_MILLISECOND)
#define LONGEST_STOP_US (300 * JG_MILLISECOND)

enum {
    /* Updates come more slowly where they would take over a twentieth of a core. */
    REST_PER_WORK = 20
};

static struct {
    char *path;
    int64_t interval_us;
    int ready_fd, wake_fd; /* eventfds: a snapshot is ready; the user wants another */
    pthread_t thread;
    _Atomic(struct jg_snapshot *) snapshot;
    atomic_int zoom;
    _Atomic int64_t focus;
    atomic_bool must_stop;
} feed;

static void publish(struct jg_snapshot *snapshot)
{
    if (!snapshot)
        return;
    jg_snapshot_free(atomic_exchange(&feed.snapshot, snapshot));
    eventfd_write(feed.ready_fd, 1);
}

/* With an error, the last snapshot. Without one, how far loading has come. */
static void publish_status(const struct jg_follower *follower, const struct jg_error *error)
{
    struct jg_snapshot *snapshot = calloc(1, sizeof(struct jg_snapshot));
    if (!snapshot)
        return;
    snapshot->kind = error ? JG_SNAPSHOT_FAILED : JG_SNAPSHOT_LOADING;
    snapshot->progress = jg_follower_progress(follower);
    char *message = snapshot->message;
    if (error)
        jg_text_copy(message, sizeof snapshot->message, error->text);
    else if (follower->count == 1)
        snprintf(message, sizeof snapshot->message, "Reading %s", follower->members[0]->path);
    else
        snprintf(message, sizeof snapshot->message, "Reading %zu recordings", follower->count);
    publish(snapshot);
}

/* Returns whether the snapshot shows processes as they are now, and so goes stale by itself. */
static bool publish_job(const struct jg_follower *follower, struct jg_live_tree *tree)
{
    struct jg_snapshot *snapshot = calloc(1, sizeof(struct jg_snapshot));
    if (snapshot)
        jg_snapshot_fill(snapshot, follower, tree, (struct jg_wish){feed.zoom, feed.focus});
    publish(snapshot);
    return tree->roots.size > 0;
}

static void *follow(void *unused)
{
    struct jg_follower follower = {.path = feed.path};
    struct jg_live_tree tree = {0};
    bool is_stale = true;
    for (bool is_first = true; !feed.must_stop; is_first = false) {
        int64_t cpu_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
        struct jg_error error;
        int status = jg_follower_look(&follower, &error);
        if (status < 0) {
            publish_status(&follower, &error);
            break;
        }
        while (!feed.must_stop && !jg_follower_read(&follower, jg_now_us() + PROGRESS_EVERY_US)) {
            publish_status(&follower, NULL);
            cpu_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
        }
        if (!feed.must_stop && (is_stale || status > 0))
            is_stale = publish_job(&follower, &tree);
        int64_t rest_us = REST_PER_WORK * (jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - cpu_us);
        struct timespec pause = jg_timespec(is_first ? jg_min(FIRST_PAUSE_US, feed.interval_us)
                                                     : jg_max(feed.interval_us, rest_us));
        ppoll(&(struct pollfd){feed.wake_fd, POLLIN, 0}, 1, &pause, NULL);
        eventfd_t count;
        is_stale |= eventfd_read(feed.wake_fd, &count) == 0;
    }
    jg_live_tree_free(&tree);
    jg_follower_free(&follower);
    return unused;
}

int jg_feed_start(const char *path, int64_t interval_us, struct jg_error *error)
{
    feed.path = path ? strdup(path) : NULL;
    feed.interval_us = interval_us;
    feed.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    feed.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (feed.ready_fd < 0 || feed.wake_fd < 0 || (path && !feed.path))
        return jg_fail(error, errno, "cannot start the thread that reads the recordings");
    /* Signals are for the thread that owns the terminal, but a crash must reach its handler. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS};
    for (size_t i = 0; i < JG_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int cause = pthread_create(&feed.thread, NULL, follow, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause ? jg_fail(error, cause, "cannot start the thread that reads the recordings")
                 : feed.ready_fd;
}

struct jg_snapshot *jg_feed_take(void)
{
    eventfd_t count;
    eventfd_read(feed.ready_fd, &count);
    return atomic_exchange(&feed.snapshot, NULL);
}

void jg_feed_wish(struct jg_wish wish)
{
    if (feed.zoom == wish.zoom && feed.focus == wish.focus)
        return;
    feed.zoom = wish.zoom;
    feed.focus = wish.focus;
    eventfd_write(feed.wake_fd, 1);
}

void jg_feed_stop(void)
{
    feed.must_stop = true;
    eventfd_write(feed.wake_fd, 1);
    struct timespec deadline = jg_timespec(jg_clock_us(CLOCK_REALTIME) + LONGEST_STOP_US);
    if (pthread_timedjoin_np(feed.thread, NULL, &deadline) == 0)
        free(feed.path);
    jg_snapshot_free(jg_feed_take());
}
