/* Two threads wait for the same events, and the kernel wakes one. It samples under the lock and
 * writes outside it, so a tick costs a single wake-up, and if a write hangs the other thread goes
 * on sampling into the queue. */
#include "recorder/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/thread.h"
#include "recorder/outfile.h"
#include "recording/ends.h"

#define LONGEST_QUIET_STALL_US (30 * JG_SECOND)
#define WATCH_SHM_AFTER_US (3 * JG_MILLISECOND)
#define RETRY_WRITE_AFTER_US (5 * JG_SECOND)

enum {
    MOST_WARNING_RANKS = 8,
    BURST_QUEUES = 8,
    LARGEST_QUEUE_BYTES = 1 << 20
};

struct jg_recorder {
    struct jg_plan *plan;
    const struct jg_peer *peer;
    int events;
    int timer;

    pthread_mutex_t lock; /* guards this group */
    struct jg_sampler *sampler;
    int64_t period_us;
    struct jg_buffer queue;
    struct jg_body_checksum checksum; /* of all that has been queued */
    bool is_ending;                   /* the last sample is taken */
    bool ended;                       /* and all is in the queue */
    bool abandoned;                   /* the file gets no more */
    bool storing;                     /* some thread is in store() */
    int64_t storing_since_us;
    int64_t retry_at_us;

    int file; /* this group belongs to the thread that is storing */
    struct jg_buffer batch;
};

static const char *path_of(const struct jg_recorder *recorder)
{
    return jg_buffer_text(&recorder->plan->path);
}

static void send_message(const struct jg_recorder *recorder, enum jg_message_type type,
                         const char *text)
{
    /* In a large job only rank 0 prints warnings. Each rank records its own. */
    const struct jg_allocation *allocation = &recorder->plan->resources.allocation;
    if ((type == JG_MESSAGE_WARNING || type == JG_MESSAGE_UNSAVED) &&
        allocation->ranks > MOST_WARNING_RANKS && allocation->rank > 0)
        return;
    recorder->peer->send_message(recorder->peer->context, type, text);
}

struct jg_sampler *jg_recorder_sampler(struct jg_recorder *recorder)
{
    return recorder->sampler;
}

static void report_stall(struct jg_recorder *recorder)
{
    struct jg_error error;
    jg_refuse(&error, "a write to %s has not returned, so the recording may be incomplete",
              path_of(recorder));
    send_message(recorder, JG_MESSAGE_UNSAVED, error.text);
}

static void show_to_observer(const struct jg_recorder *recorder, const struct jg_buffer *records)
{
    const struct jg_observer *observer = &recorder->plan->settings->observer;
    if (observer->take)
        observer->take(observer->context, records->data, records->size);
}

static void enqueue(struct jg_recorder *recorder, const struct jg_buffer *records)
{
    if (recorder->abandoned || records->size == 0)
        return;
    jg_buffer_add(&recorder->queue, records->data, records->size);
    jg_body_checksum_add(&recorder->checksum, records);
}

void jg_recorder_take_output(struct jg_recorder *recorder)
{
    struct jg_buffer *warnings = jg_sampler_warnings(recorder->sampler);
    JG_EACH_STRING (warning, warnings)
        send_message(recorder, JG_MESSAGE_WARNING, warning);
    jg_buffer_clear(warnings);

    struct jg_buffer *output = jg_sampler_output(recorder->sampler);
    show_to_observer(recorder, output);

    if (recorder->storing && jg_now_us() - recorder->storing_since_us > LONGEST_QUIET_STALL_US) {
        report_stall(recorder);
        recorder->storing_since_us = INT64_MAX;
    }
    /* A burst of the job's own records can outrun writes that are in no trouble. */
    bool is_stalled = recorder->storing && (recorder->storing_since_us == INT64_MAX ||
                                            jg_now_us() - recorder->storing_since_us > JG_SECOND);
    if (!recorder->abandoned &&
        recorder->queue.size > (size_t)LARGEST_QUEUE_BYTES * (is_stalled ? 1 : BURST_QUEUES)) {
        report_stall(recorder);
        recorder->abandoned = true;
    }
    enqueue(recorder, output);
    jg_buffer_clear(output);
    if (recorder->peer->on_sample)
        recorder->peer->on_sample(recorder->peer->context, recorder);
}

static void set_timer(struct jg_recorder *recorder)
{
    int64_t period_us = recorder->is_ending ? 0 : jg_sampler_period_us(recorder->sampler);
    if (period_us == recorder->period_us)
        return;
    recorder->period_us = period_us;
    struct itimerspec timer = {jg_timespec(period_us), jg_timespec(period_us)};
    timerfd_settime(recorder->timer, 0, &timer, NULL);
}

void jg_recorder_set_deadline(int64_t after_us)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value = jg_timespec(after_us)}, NULL);
}

static void store(struct jg_recorder *recorder);

static void send_summary(const struct jg_recorder *recorder)
{
    const struct jg_observer *observer = &recorder->plan->settings->observer;
    if (!observer->conclude)
        return;
    JG_AUTO_BUFFER summary = {0};
    observer->conclude(observer->context, &summary, path_of(recorder));
    send_message(recorder, JG_MESSAGE_SUMMARY, jg_buffer_text(&summary));
}

static void put_end(struct jg_buffer *record, const struct jg_end *end)
{
    JG_AUTO_BUFFER payload = {0};
    jg_fields_put(&payload, jg_end_fields, end);
    jg_put_record(record, JG_RECORD_END, &payload);
}

void jg_recorder_sum_up_early(struct jg_recorder *recorder)
{
    store(recorder);
    if (recorder->is_ending || !recorder->plan->settings->observer.conclude)
        return;
    /* Only the summary is told of this end, since the job might yet live on. */
    struct jg_end end;
    jg_fields_reset(jg_end_fields, &end);
    JG_AUTO_BUFFER record = {0};
    put_end(&record, &end);
    show_to_observer(recorder, &record);
    send_summary(recorder);
}

static void enqueue_overview(struct jg_recorder *recorder)
{
    const struct jg_observer *observer = &recorder->plan->settings->observer;
    /* A rank's figures mean little before they are merged with the others'. */
    if (!observer->put_overview || recorder->abandoned ||
        jg_allocation_has_other_ranks(&recorder->plan->resources.allocation))
        return;
    JG_AUTO_BUFFER figures = {0};
    JG_AUTO_BUFFER record = {0};
    observer->put_overview(observer->context, &figures, path_of(recorder));
    jg_put_overview(&record, recorder->checksum, &figures);
    if (figures.size > 0 && !record.failed)
        enqueue(recorder, &record);
}

void jg_recorder_finish(struct jg_recorder *recorder, const struct jg_end *end,
                        const struct jg_reaped *reaped)
{
    struct jg_end last = end ? *end : (struct jg_end){0};
    jg_sampler_finish(recorder->sampler, end ? &last : NULL, reaped);
    jg_recorder_take_output(recorder);
    recorder->is_ending = true;
    bool is_asking = jg_sampler_is_asking(recorder->sampler);
    if (end) {
        JG_AUTO_BUFFER record = {0};
        put_end(&record, &last);
        show_to_observer(recorder, &record);
        /* First, since a pusher that has sent the end looks no further. */
        if (!is_asking)
            enqueue_overview(recorder);
        enqueue(recorder, &record);
    }
    if (is_asking) {
        /* The other thread stores the end meanwhile: SIGKILL may come before Slurm's answer. */
        timerfd_settime(recorder->timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
        pthread_mutex_unlock(&recorder->lock);
        jg_sampler_await_answer(recorder->sampler);
        pthread_mutex_lock(&recorder->lock);
        jg_recorder_take_output(recorder);
        if (end)
            enqueue_overview(recorder);
    }
    recorder->ended = true;
    if (end)
        send_summary(recorder);
}

static void handle(struct jg_recorder *recorder, int fd)
{
    uint64_t expirations;
    if (fd == recorder->timer) {
        if (read(fd, &expirations, sizeof expirations) > 0) {
            jg_sampler_tick(recorder->sampler);
            jg_recorder_take_output(recorder);
        }
    } else if (fd == JG_PROBE_EVENT) {
        jg_sampler_wake(recorder->sampler);
        jg_recorder_take_output(recorder);
    } else if (fd == jg_sampler_marks_fd(recorder->sampler)) {
        jg_sampler_receive_marks(recorder->sampler);
        jg_recorder_take_output(recorder);
    } else {
        recorder->peer->on_readable(recorder->peer->context, recorder);
    }
    set_timer(recorder);
}

static void open_file(struct jg_recorder *recorder)
{
    const struct jg_settings *settings = recorder->plan->settings;
    JG_AUTO_BUFFER beginning = {0};
    pthread_mutex_lock(&recorder->lock);
    jg_buffer_add(&beginning, recorder->queue.data, recorder->queue.size);
    pthread_mutex_unlock(&recorder->lock);
    size_t offered = beginning.size;

    if (!settings->output && !settings->stores_nothing)
        jg_folder_prepare(path_of(recorder), recorder->plan->start.id);
    struct jg_error error;
    int file = settings->stores_nothing
                   ? -1
                   : jg_outfile_open(path_of(recorder), settings->overwrite,
                                     recorder->plan->start.id, &beginning, &error);
    bool refused = settings->output && (file == -EEXIST || file == -EISDIR);
    if (file < 0 && !settings->stores_nothing)
        send_message(recorder, refused ? JG_MESSAGE_REFUSED : JG_MESSAGE_UNSAVED, error.text);
    if (settings->output)
        send_message(recorder, JG_MESSAGE_READY, "");

    pthread_mutex_lock(&recorder->lock);
    jg_buffer_drop_front(&recorder->queue, offered - beginning.size);
    recorder->file = file;
    recorder->abandoned |= file < 0;
    recorder->storing = false;
    pthread_mutex_unlock(&recorder->lock);
}

/* The job may have cleaned up its folder, as `git clean -fdx` does. */
static int find_file(const struct jg_recorder *recorder, struct jg_buffer *path,
                     struct jg_error *error)
{
    if (jg_outfile_follow(recorder->file, path))
        return 0;
    const char *id = recorder->plan->start.id;
    if (!recorder->plan->settings->output)
        jg_folder_prepare(jg_buffer_text(path), id);
    return jg_outfile_restore(recorder->file, jg_buffer_text(path), id, error);
}

static _Noreturn void close_and_exit(struct jg_recorder *recorder)
{
    struct jg_error error;
    JG_AUTO_BUFFER path = {0};
    jg_buffer_add_text(&path, path_of(recorder));
    bool whole = !recorder->abandoned && recorder->batch.size == 0;
    int status = recorder->file < 0 ? 0 : find_file(recorder, &path, &error);
    /* Network filesystems may report a full disk only now. */
    if (recorder->file >= 0 && status >= 0 && close(recorder->file) < 0)
        status = jg_fail(&error, errno, "cannot write %s", jg_buffer_text(&path));
    if (status < 0) {
        send_message(recorder, JG_MESSAGE_UNSAVED, error.text);
        whole = false;
    }
    send_message(recorder, JG_MESSAGE_DONE, whole ? jg_buffer_text(&path) : "");
    /* An errand on a hung mount can outlast the exit, and would keep them open. */
    jg_close_all_but(NULL, 0);
    _exit(0);
}

/* Called with the lock held, which it lets go of while it writes. What a full disk did not take
 * stays in the batch and is tried again, since space often comes back. */
static void store(struct jg_recorder *recorder)
{
    if (recorder->storing)
        return;
    recorder->storing = true;
    while (recorder->queue.size > 0 && recorder->file >= 0) {
        recorder->storing_since_us = jg_now_us();
        if (!recorder->ended && recorder->storing_since_us < recorder->retry_at_us)
            break;
        if (recorder->batch.size <= LARGEST_QUEUE_BYTES)
            jg_buffer_add(&recorder->batch, recorder->queue.data, recorder->queue.size);
        else
            recorder->abandoned = true;
        jg_buffer_clear(&recorder->queue);

        pthread_mutex_unlock(&recorder->lock);
        struct jg_error error;
        int status = jg_outfile_write(recorder->file, path_of(recorder), &recorder->batch, &error);
        pthread_mutex_lock(&recorder->lock);
        if (status < 0 && recorder->retry_at_us == 0)
            send_message(recorder, JG_MESSAGE_UNSAVED, error.text);
        if (status < 0)
            recorder->retry_at_us = jg_now_us() + RETRY_WRITE_AFTER_US;
    }
    if (recorder->ended)
        close_and_exit(recorder);
    recorder->storing = false;
    if (recorder->peer->on_stored)
        recorder->peer->on_stored(recorder->peer->context);
}

static void *run_event_loop(void *context)
{
    struct jg_recorder *recorder = context;
    for (struct epoll_event event = {.data.fd = -1};; event.data.fd = -1) {
        if (epoll_wait(recorder->events, &event, 1, -1) < 0) {
            if (errno != EINTR)
                _exit(1);
            jg_sampler_note_interruption(recorder->sampler);
        }
        pthread_mutex_lock(&recorder->lock);
        if (!recorder->is_ending)
            handle(recorder, event.data.fd);
        store(recorder);
        pthread_mutex_unlock(&recorder->lock);
    }
}

/* A job writes a few MiB at most in this time, and the briefest have ended and need no watch. */
static void *run_second_thread(void *context)
{
    struct jg_recorder *recorder = context;
    usleep(WATCH_SHM_AFTER_US);
    pthread_mutex_lock(&recorder->lock);
    if (!recorder->is_ending)
        jg_sampler_watch_shm(recorder->sampler);
    pthread_mutex_unlock(&recorder->lock);
    return run_event_loop(recorder);
}

/* The job's pipes must close when the job closes them, even if we are stuck. */
static void detach_from_job(struct jg_plan *plan, const struct jg_peer *peer)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, JG_RECORDER_NAME);
    const struct jg_alert_settings *alerts = &plan->settings->alerts;
    for (int i = 0; i < alerts->action_count && plan->command_output_fd < 0; i++) {
        if (alerts->actions[i].kind == JG_ACTION_EXEC)
            plan->command_output_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    int output = jg_outfile_descriptor(jg_buffer_text(&plan->path));
    int kept[] = {peer->fds[0],   peer->fds[1],    plan->target.reaped_fd, plan->command_output_fd,
                  plan->inbox_fd, plan->pusher_fd, plan->logger_fd,        output};
    jg_close_all_but(kept, JG_COUNT(kept));
    /* So that a library which prints cannot write into a file of ours. */
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fd != output)
            dup2(null, fd);
    }
}

bool jg_recorder_listen(const struct jg_recorder *recorder, int fd, bool for_room_too)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET | (for_room_too ? EPOLLOUT : 0),
                                .data.fd = fd};
    return fd < 0 || epoll_ctl(recorder->events, EPOLL_CTL_ADD, fd, &event) == 0;
}

void jg_record(struct jg_plan *plan, const struct jg_peer *peer)
{
    detach_from_job(plan, peer);
    mallopt(M_ARENA_MAX, 1); /* each further arena takes 64 MiB of the job's address-space limit */
    static struct jg_recorder recorder = {.lock = PTHREAD_MUTEX_INITIALIZER, .storing = true};
    recorder.plan = plan;
    recorder.peer = peer;
    recorder.storing_since_us = jg_now_us();
    plan->target.events_fd = recorder.events = epoll_create1(EPOLL_CLOEXEC);
    recorder.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (recorder.timer < 0 || !jg_recorder_listen(&recorder, recorder.timer, false) ||
        !jg_recorder_listen(&recorder, peer->fds[0], peer->waits_to_write) ||
        !jg_recorder_listen(&recorder, peer->fds[1], false))
        _exit(1);
    recorder.sampler = jg_sampler_start(plan);
    if (!recorder.sampler)
        _exit(1);
    jg_recorder_take_output(&recorder);
    /* Only a name that the user chose can be taken already, which must stop the job. */
    if (!plan->settings->output)
        send_message(&recorder, JG_MESSAGE_READY, "");
    jg_sampler_watch_network(recorder.sampler);
    jg_recorder_listen(&recorder, jg_sampler_marks_fd(recorder.sampler), false);
    set_timer(&recorder);
    /* Without it all still works, except that a hung write would stop the sampling too. */
    jg_thread_start(&(pthread_t){0}, JG_SMALL_STACK_BYTES, run_second_thread, &recorder);

    open_file(&recorder);
    pthread_mutex_lock(&recorder.lock);
    store(&recorder);
    const struct jg_observer *observer = &plan->settings->observer;
    if (observer->prepare && !recorder.is_ending)
        observer->prepare(observer->context);
    pthread_mutex_unlock(&recorder.lock);
    run_event_loop(&recorder);
    _exit(1);
}
