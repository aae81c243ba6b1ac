#include "recorder/watcher_peer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "recorder/attached.h"
#include "recorder/recorder.h"

#define SHORTEST_STREAM_CHECK_US (250 * JG_MILLISECOND)
#define LONGEST_STREAM_CHECK_US JG_SECOND
#define LONGEST_ORPHAN_FINISH_US (10 * JG_SECOND)

enum {
    /* A dying process closes its descriptors a moment before its children get a new parent. */
    ADOPTION_PATIENCE_MS = 1000
};

/* If the job's standard error is a pipe or a socket, its reader waits until all writers have closed
 * it. So jobgauge must close it too once no process of the job has it open. */
struct job_stderr {
    char name[PATH_MAX]; /* as /proc gives it; empty if nobody waits for its end */
    pid_t writer;        /* who last had it open, and as which descriptor */
    int writer_fd;
};

/* Call while it is still our standard error. The job has it as its own. */
static void find_job_stderr(struct job_stderr *stream, struct jg_plan *plan)
{
    *stream = (struct job_stderr){.writer = plan->target.main_pid, .writer_fd = STDERR_FILENO};
    struct stat file;
    if (fstat(STDERR_FILENO, &file) < 0)
        return;
    plan->has_log = S_ISREG(file.st_mode);
    plan->log_start = file.st_size;
    if (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode))
        (void)!readlink("/proc/self/fd/2", stream->name, sizeof stream->name - 1);
}

/* Whether the last writer still has the stream. This is cheap. The link is never followed, since it
 * may lead to a mount that hangs. Its own mode tells a writer from a reader, and from a nested
 * watcher's handle. */
static bool is_still_open(const struct job_stderr *stream)
{
    char link[48], name[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", stream->writer, stream->writer_fd);
    ssize_t length = readlink(link, name, sizeof name);
    struct stat mode;
    return length == (ssize_t)strlen(stream->name) &&
           memcmp(name, stream->name, (size_t)length) == 0 && lstat(link, &mode) == 0 &&
           mode.st_mode & S_IWUSR;
}

static bool find_in_process(struct job_stderr *stream, pid_t pid)
{
    JG_AUTO_BUFFER text = {0};
    struct jg_stat stat;
    if (jg_read_stat(pid, &stat, &text) < 0 || (stat.state == 'Z' && stat.threads <= 1))
        return false;
    /* It hides its descriptors, or it is exiting, which a GPU's driver can draw out for seconds. */
    if (stat.stack_address == 0)
        return true;
    stream->writer = pid;
    JG_AUTO_FOLDER listing = jg_open_folder("/proc/%d/fd", pid);
    if (!listing)
        return errno != ENOENT;
    bool found = false;
    for (const char *name; !found && (name = jg_next_name(listing));) {
        stream->writer_fd = (int)jg_clamp(jg_parse_count(name), -1, INT_MAX);
        found = stream->writer_fd >= 0 && is_still_open(stream);
    }
    return found;
}

struct watcher_peer {
    struct jg_plan *plan;
    int socket_fd;
    struct job_stderr job_stderr;
    int64_t checked_us;
    int timer;             /* for checking that stream between samples that are far apart; or -1 */
    bool has_lost_watcher; /* the watcher has been killed */
    bool is_ending;
    struct jg_attached job; /* once we are alone */
};

static void send_message(void *context, enum jg_message_type type, const char *text)
{
    jg_message_send_text(((struct watcher_peer *)context)->socket_fd, type, text);
}

static void ask_for_memory(void *context, const struct jg_buffer *pids)
{
    JG_AUTO_BUFFER text = {0};
    JG_EACH_ITEM (pid, pids, const pid_t) {
        if (text.size < sizeof((struct jg_message *)0)->text / 2)
            jg_buffer_printf(&text, "%d ", *pid);
    }
    send_message(context, JG_MESSAGE_OPEN_MEMORY, jg_buffer_text(&text));
}

static void ask_for_call(void *context, pid_t pid, pid_t thread, int socket_fd)
{
    char ids[32];
    snprintf(ids, sizeof ids, "%d %d", pid, thread);
    jg_message_send_fd(((struct watcher_peer *)context)->socket_fd, JG_MESSAGE_READ_CALL, ids,
                       socket_fd);
}

static void check_job_stderr(struct watcher_peer *self)
{
    if (!self->job_stderr.name[0] || jg_now_us() < self->checked_us + SHORTEST_STREAM_CHECK_US)
        return;
    self->checked_us = jg_now_us();
    if (is_still_open(&self->job_stderr))
        return;
    const struct jg_target *target = &self->plan->target;
    JG_AUTO_BUFFER pids = {0};
    target->list_processes(target->context, &pids);
    if (pids.size == 0)
        return;
    JG_EACH_ITEM (pid, &pids, const pid_t) {
        if (find_in_process(&self->job_stderr, *pid))
            return;
    }
    self->job_stderr.name[0] = '\0';
    jg_close(&self->plan->command_output_fd);
    send_message(self, JG_MESSAGE_STDERR_CLOSED, "");
}

static void finish(struct watcher_peer *self, struct jg_recorder *recorder,
                   const struct jg_end *end, const struct jg_reaped *reaped)
{
    self->is_ending = true;
    if (self->has_lost_watcher)
        jg_recorder_set_deadline(LONGEST_ORPHAN_FINISH_US);
    jg_recorder_finish(recorder, end, reaped);
}

static void finish_if_ended(struct watcher_peer *self, struct jg_recorder *recorder)
{
    struct jg_end end;
    if (!self->is_ending && jg_attached_has_ended(&self->job, &end))
        finish(self, recorder, &end, NULL);
}

static void continue_without_watcher(struct watcher_peer *self, struct jg_recorder *recorder)
{
    const struct jg_target *target = &self->plan->target;
    self->has_lost_watcher = true;
    for (int waited = 0; getppid() == target->watcher_pid && waited < ADOPTION_PATIENCE_MS;
         waited++)
        poll(NULL, 0, 1);
    struct jg_error ignored;
    if (target->attached || self->plan->settings->only_measures ||
        jg_attached_find(&self->job, target->main_pid, &ignored) < 0 || self->job.first.is_killed) {
        finish(self, recorder, NULL, NULL);
        return;
    }
    jg_recorder_listen(recorder, self->job.pidfd, false);
    jg_sampler_lose_watcher(jg_recorder_sampler(recorder));
    jg_recorder_take_output(recorder);
}

static void on_sample(void *context, struct jg_recorder *recorder)
{
    struct watcher_peer *self = context;
    if (self->is_ending)
        return;
    check_job_stderr(self);
    if (self->has_lost_watcher)
        finish_if_ended(self, recorder);
}

static void on_readable(void *context, struct jg_recorder *recorder)
{
    struct watcher_peer *self = context;
    uint64_t expirations;
    if (self->has_lost_watcher ||
        (self->timer >= 0 && read(self->timer, &expirations, sizeof expirations) > 0))
        on_sample(self, recorder);
    if (self->has_lost_watcher)
        return;
    struct jg_message message;
    enum jg_receive_result state;
    bool has_lost_script = false;
    while ((state = jg_message_receive(self->socket_fd, &message)) == JG_RECEIVED_MESSAGE &&
           message.type != JG_MESSAGE_END) {
        struct jg_sampler *sampler = jg_recorder_sampler(recorder);
        has_lost_script |= message.type == JG_MESSAGE_SCRIPT_ENDED;
        if (message.type == JG_MESSAGE_SCRIPT_ENDED)
            jg_sampler_lose_script(sampler);
        else if (message.type == JG_MESSAGE_MEMORY)
            jg_sampler_take_memory(sampler, (pid_t)jg_parse_count(message.text), message.fd);
        else
            jg_sampler_take_signal(sampler, (int)jg_parse_count(message.text),
                                   message.type == JG_MESSAGE_JOBS_SIGNAL);
        jg_close(&message.fd);
        jg_recorder_take_output(recorder);
    }
    if (state == JG_RECEIVED_MESSAGE)
        finish(self, recorder, &message.end, &message.reaped);
    else if (state == JG_RECEIVED_END)
        continue_without_watcher(self, recorder);
    else if (has_lost_script)
        jg_recorder_sum_up_early(recorder);
}

void jg_record_for_watcher(struct jg_plan *plan, int socket_fd)
{
    static struct watcher_peer self;
    self = (struct watcher_peer){
        .plan = plan, .socket_fd = socket_fd, .checked_us = jg_now_us(), .timer = -1};
    plan->ask_for_memory = ask_for_memory;
    plan->ask_for_call = ask_for_call;
    plan->peer_context = &self;
    if (!plan->target.attached)
        find_job_stderr(&self.job_stderr, plan);
    if (self.job_stderr.name[0] && plan->settings->interval_us > LONGEST_STREAM_CHECK_US) {
        struct timespec period = jg_timespec(LONGEST_STREAM_CHECK_US);
        self.timer = jg_fd_above_stdio(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
        timerfd_settime(self.timer, 0, &(struct itimerspec){period, period}, NULL);
    }
    jg_record(plan, &(struct jg_peer){.context = &self,
                                      .fds = {socket_fd, self.timer},
                                      .send_message = send_message,
                                      .on_readable = on_readable,
                                      .on_sample = on_sample});
}
