#include "watcher/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/sockets.h"
#include "base/text.h"
#include "recorder/marks/inbox.h"
#include "recorder/watcher_peer.h"
#include "watcher/opener.h"

#define STDERR_PATH "/proc/self/fd/2"
#define LONGEST_START_US JG_SECOND
#define LONGEST_FINISH_US (1400 * JG_MILLISECOND)
#define LONGEST_DEATH_US (150 * JG_MILLISECOND)
/* After the finish, for a reader of standard error. */
#define LONGEST_LAST_OUTPUT_US (350 * JG_MILLISECOND)
/* Many programs close their output just before they exit. The summary must still get out. */
#define CLOSING_GRACE_US (250 * JG_MILLISECOND)

enum {
    MOST_PENDING_BYTES = 64 << 10
};

void jg_watcher_print(struct jg_watcher *watcher, const char *prefix, const char *text)
{
    if (watcher->is_silent || watcher->pending_text.size > MOST_PENDING_BYTES)
        return;
    jg_buffer_add_text(&watcher->pending_text, prefix);
    jg_text_add_printable(&watcher->pending_text, text, PATH_MAX);
    jg_buffer_add_byte(&watcher->pending_text, '\n');
}

static void warn_of_storage(struct jg_watcher *watcher, const char *cause)
{
    if (watcher->warned_of_storage)
        return;
    watcher->warned_of_storage = true;
    JG_AUTO_BUFFER text = {0};
    jg_buffer_printf(&text, "%s; the job is not affected", cause);
    jg_watcher_print(watcher, "jobgauge: warning: ", jg_buffer_text(&text));
}

static void take_summary(struct jg_watcher *watcher, const char *text)
{
    if (watcher->kept_summary) {
        jg_buffer_clear(watcher->kept_summary);
        jg_buffer_add_text(watcher->kept_summary, text);
        return;
    }
    jg_buffer_add_text(&watcher->pending_text, text);
    watcher->summarised = text[0] != '\0';
}

static void take_message(struct jg_watcher *watcher, const struct jg_message *message)
{
    switch (message->type) {
    case JG_MESSAGE_READY:
        watcher->ready = true;
        break;
    case JG_MESSAGE_REFUSED:
        if (watcher->job_started)
            warn_of_storage(watcher, message->text);
        else
            jg_refuse(&watcher->refusal, "%.500s", message->text);
        break;
    case JG_MESSAGE_WARNING:
        jg_watcher_print(watcher, "jobgauge: ", message->text);
        break;
    case JG_MESSAGE_UNSAVED:
        warn_of_storage(watcher, message->text);
        break;
    case JG_MESSAGE_SUMMARY:
        take_summary(watcher, message->text);
        break;
    case JG_MESSAGE_DONE:
        watcher->done = true;
        watcher->saved = message->text[0] != '\0';
        if (watcher->saved)
            jg_text_copy(watcher->path, sizeof watcher->path, message->text);
        break;
    case JG_MESSAGE_OPEN_MEMORY:
        jg_open_memories(watcher->socket_fd, message->text);
        break;
    case JG_MESSAGE_READ_CALL:
        jg_read_call(message->fd, message->text);
        break;
    case JG_MESSAGE_STDERR_CLOSED:
        if (!watcher->kept_summary)
            watcher->release_stderr_at_us = jg_now_us() + CLOSING_GRACE_US;
        break;
    default:
        break;
    }
}

static void take_messages(struct jg_watcher *watcher)
{
    struct jg_message message;
    enum jg_receive_result state;
    while ((state = jg_message_receive(watcher->socket_fd, &message)) == JG_RECEIVED_MESSAGE) {
        take_message(watcher, &message);
        jg_close(&message.fd);
    }
    if (state != JG_RECEIVED_END)
        return;
    jg_close(&watcher->socket_fd);
    if (!watcher->done)
        jg_watcher_print(
            watcher, "jobgauge: warning: ",
            "the recorder has died, so recording has stopped; the job is not affected");
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
static void write_some(struct jg_watcher *watcher)
{
    size_t size = watcher->pending_text.size < PIPE_BUF ? watcher->pending_text.size : PIPE_BUF;
    ssize_t written = write(STDERR_FILENO, watcher->pending_text.data, size);
    if (written > 0)
        jg_buffer_drop_front(&watcher->pending_text, (size_t)written);
    else if (errno != EAGAIN && errno != EINTR)
        jg_buffer_clear(&watcher->pending_text);
}

/* Replaces standard error with an O_PATH handle, which does not count as a writer of the pipe. */
static bool release_stderr(void)
{
    JG_AUTO_CLOSE handle = open(STDERR_PATH, O_PATH | O_CLOEXEC);
    return handle >= 0 && dup3(handle, STDERR_FILENO, O_CLOEXEC) == STDERR_FILENO;
}

/* The pipe may have other writers, such as the script that started us, and so still its reader. */
static void write_through_handle(struct jg_watcher *watcher)
{
    JG_AUTO_CLOSE fd = open(STDERR_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    jg_write_all(fd, watcher->pending_text.data, watcher->pending_text.size);
    jg_buffer_clear(&watcher->pending_text);
}

void jg_watcher_wait(struct jg_watcher *watcher, const int *fds, int64_t until_us)
{
    if (jg_now_us() >= watcher->release_stderr_at_us) {
        watcher->release_stderr_at_us = INT64_MAX;
        watcher->has_released_stderr = release_stderr();
    }
    /* A handle polls as invalid, so at once. */
    struct pollfd polled[4 + JG_WATCHER_FDS] = {
        {watcher->socket_fd, POLLIN, 0},
        {watcher->pending_text.size ? STDERR_FILENO : -1, POLLOUT, 0},
        {watcher->pusher.socket_fd, POLLIN, 0},
        {watcher->logger.socket_fd, POLLIN, 0},
    };
    /* More entries than the limit on descriptors would be refused, even unused ones. */
    nfds_t count = watcher->logger.socket_fd >= 0 ? 4 : 3;
    bool has_logger = count == 4;
    for (int i = 0; fds && i < JG_WATCHER_FDS; i++) {
        if (fds[i] >= 0)
            polled[count++] = (struct pollfd){fds[i], POLLIN, 0};
    }
    until_us = jg_min(until_us, watcher->release_stderr_at_us);
    struct timespec span = jg_timespec(jg_max(until_us - jg_now_us(), 0));
    ppoll(polled, count, until_us == INT64_MAX ? NULL : &span, NULL);
    if (polled[1].revents)
        (watcher->has_released_stderr ? write_through_handle : write_some)(watcher);
    if (polled[0].revents)
        take_messages(watcher);
    if (polled[2].revents)
        jg_pusher_read_messages(&watcher->pusher, &watcher->pending_text);
    if (has_logger && polled[3].revents)
        jg_logger_read_messages(&watcher->logger, &watcher->pending_text);
}

/* Returns false once the deadline has passed. */
static bool wait_until(struct jg_watcher *watcher, int64_t deadline_us)
{
    bool is_in_time = jg_now_us() < deadline_us;
    /* No job runs now whose reader could be kept waiting. */
    watcher->release_stderr_at_us = INT64_MAX;
    jg_watcher_wait(watcher, NULL, deadline_us);
    return is_in_time;
}

static int fork_recorder(struct jg_watcher *watcher, struct jg_plan *plan, struct jg_error *error)
{
    JG_AUTO_CLOSE far_end = -1;
    int status = jg_socket_pair(SOCK_SEQPACKET, &watcher->socket_fd, &far_end);
    if (status < 0)
        return jg_fail(error, -status, "cannot start the recorder");
    int reaped[2] = {-1, -1};
    if (!plan->target.attached && pipe2(reaped, O_CLOEXEC | O_NONBLOCK) < 0)
        return jg_fail(error, errno, "cannot start the recorder");
    watcher->reaped_fd = jg_fd_above_stdio(reaped[1]);
    JG_AUTO_CLOSE reaped_reader = jg_fd_above_stdio(reaped[0]);
    /* The job does not wait long for the recorder, and its marks must queue meanwhile. */
    JG_AUTO_CLOSE inbox = jg_inbox_listen(plan->marks_address, plan->inbox_room);

    pid_t pid = fork();
    if (pid < 0)
        return jg_fail(error, errno, "cannot start the recorder");
    if (pid == 0) {
        jg_close(&watcher->socket_fd);
        plan->pusher_fd = watcher->pusher.socket_fd;
        plan->target.reaped_fd = reaped_reader;
        plan->inbox_fd = inbox;
        jg_record_for_watcher(plan, far_end);
    }
    watcher->recorder_pid = pid;
    return 0;
}

/* One that is stuck in a mount or a driver does not end even when killed, so it is left. */
static void stop_recorder(struct jg_watcher *watcher)
{
    if (watcher->recorder_pid == 0)
        return;
    sigset_t child, before;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &before);
    if (!watcher->done)
        kill(watcher->recorder_pid, SIGKILL);
    int64_t deadline_us = jg_now_us() + LONGEST_DEATH_US;
    while (waitpid(watcher->recorder_pid, NULL, WNOHANG) == 0 && jg_now_us() < deadline_us) {
        struct timespec span = jg_timespec(jg_max(deadline_us - jg_now_us(), 0));
        sigtimedwait(&child, NULL, &span);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    jg_close(&watcher->socket_fd);
}

void jg_watcher_start(struct jg_watcher *watcher, struct jg_plan *plan, struct jg_pusher pusher)
{
    *watcher = (struct jg_watcher){.socket_fd = -1,
                                   .reaped_fd = -1,
                                   .pusher = pusher,
                                   .logger.socket_fd = -1,
                                   .release_stderr_at_us = INT64_MAX};
    watcher->is_silent = plan->settings->only_measures;
    jg_text_copy(watcher->path, sizeof watcher->path, jg_buffer_text(&plan->path));
    struct jg_error error;
    if (fork_recorder(watcher, plan, &error) < 0) {
        jg_close(&watcher->socket_fd);
        warn_of_storage(watcher, error.text);
    }
}

int jg_watcher_await_recorder(struct jg_watcher *watcher, struct jg_error *error)
{
    int64_t deadline_us = jg_now_us() + LONGEST_START_US;
    while (watcher->socket_fd >= 0 && !watcher->ready && wait_until(watcher, deadline_us))
        continue;
    watcher->job_started = watcher->refusal.code == 0;
    if (watcher->job_started)
        return 0;
    stop_recorder(watcher);
    jg_pusher_kill(&watcher->pusher);
    jg_logger_kill(&watcher->logger);
    *error = watcher->refusal;
    return -error->code;
}

void jg_watcher_finish(struct jg_watcher *watcher)
{
    int64_t deadline_us = jg_now_us() + LONGEST_FINISH_US;
    while (watcher->socket_fd >= 0 && !watcher->done && wait_until(watcher, deadline_us))
        continue;
    if (watcher->socket_fd >= 0 && !watcher->done) {
        struct jg_error stall;
        jg_refuse(&stall, "a write to %s has not returned, so the recording may be incomplete",
                  watcher->path);
        warn_of_storage(watcher, stall.text);
    }
    if (watcher->saved && watcher->summarised)
        jg_watcher_print(watcher, "\n  Recorded in ", watcher->path);
    if (watcher->socket_fd < 0 && !watcher->done && watcher->ready && !watcher->warned_of_storage)
        jg_watcher_print(watcher,
                         "jobgauge: to see what was recorded before that: jobgauge report ",
                         watcher->path);
    stop_recorder(watcher);

    deadline_us += LONGEST_LAST_OUTPUT_US;
    /* Tells the pusher that the recording is complete. It ends within JG_LAST_PUSH_US. */
    if (watcher->pusher.socket_fd >= 0)
        shutdown(watcher->pusher.socket_fd, SHUT_WR);
    while (watcher->pusher.socket_fd >= 0 && wait_until(watcher, deadline_us))
        continue;
    if (jg_pusher_kill(&watcher->pusher))
        jg_watcher_print(
            watcher,
            "jobgauge: warning: the upload did not finish in time; `jobgauge push` can "
            "send the rest of ",
            watcher->path);
    while (watcher->pending_text.size > 0 && wait_until(watcher, deadline_us))
        continue;
    jg_close(&watcher->reaped_fd);
    jg_buffer_free(&watcher->pending_text);
}

void jg_watcher_await_logger(struct jg_watcher *watcher, int signal_fd)
{
    struct jg_logger *logger = &watcher->logger;
    if (logger->socket_fd < 0)
        return;
    /* Tells it that the recording is complete. */
    shutdown(logger->socket_fd, SHUT_WR);
    int64_t deadline_us = jg_now_us() + logger->patience_us;
    while (logger->socket_fd >= 0 && jg_now_us() < deadline_us) {
        jg_watcher_wait(watcher, (int[JG_WATCHER_FDS]){signal_fd, -1, -1}, deadline_us);
        struct signalfd_siginfo info;
        while (read(signal_fd, &info, sizeof info) == sizeof info) {
            if (jg_signal_asks_to_end((int)info.ssi_signo))
                deadline_us = 0;
        }
    }
    if (logger->socket_fd >= 0)
        jg_watcher_print(watcher,
                         "jobgauge: warning: --log-to has not finished; if the run lacks its end, "
                         "`jobgauge log` can send ",
                         watcher->path);
    jg_close(&logger->socket_fd);
    deadline_us = jg_now_us() + LONGEST_LAST_OUTPUT_US;
    while (watcher->pending_text.size > 0 && wait_until(watcher, deadline_us))
        continue;
    jg_buffer_free(&watcher->pending_text);
}
