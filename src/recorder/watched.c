#include "recorder/watched.h"

#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "recorder/recorder.h"
#include "recorder/stream.h"
#include "recorder/subject.h"

#define SHORTEST_STREAM_CHECK_US (250 * JG_MILLISECOND)
#define LONGEST_STREAM_CHECK_US JG_SECOND
#define LONGEST_LONE_FINISH_US (10 * JG_SECOND)

enum {
    /* A dying process closes its descriptors a moment before its children get a new parent. */
    ADOPTION_PATIENCE_MS = 1000
};

struct watched {
    struct jg_plan *plan;
    int link;
    struct jg_stream errors;
    int64_t checked_us;
    int timer;     /* for checking that stream between samples that are far apart; or -1 */
    bool is_alone; /* the watcher has been killed */
    bool is_ending;
    struct jg_subject job; /* once we are alone */
};

static void tell(void *context, enum jg_message_type type, const char *text)
{
    jg_link_send_text(((struct watched *)context)->link, type, text);
}

static void check_errors_stream(struct watched *self)
{
    if (!self->errors.name[0] || jg_now_us() < self->checked_us + SHORTEST_STREAM_CHECK_US)
        return;
    self->checked_us = jg_now_us();
    if (jg_stream_is_still_open(&self->errors))
        return;
    const struct jg_target *target = &self->plan->target;
    JG_AUTO_BUFFER pids = {0};
    target->list_processes(target->context, &pids);
    if (pids.size == 0 || jg_stream_find_writer(&self->errors, &pids))
        return;
    self->errors.name[0] = '\0';
    jg_close(&self->plan->command_output_fd);
    tell(self, JG_MESSAGE_STDERR_CLOSED, "");
}

static void finish(struct watched *self, struct jg_recorder *recorder, const struct jg_end *end,
                   const struct jg_reaped *reaped)
{
    self->is_ending = true;
    if (self->is_alone)
        jg_recorder_set_deadline(LONGEST_LONE_FINISH_US);
    jg_recorder_finish(recorder, end, reaped);
}

static void finish_if_ended(struct watched *self, struct jg_recorder *recorder)
{
    struct jg_end end;
    jg_fields_reset(jg_end_fields, &end);
    if (!self->is_ending && jg_subject_has_ended(&self->job, &end))
        finish(self, recorder, &end, NULL);
}

static void go_on_alone(struct watched *self, struct jg_recorder *recorder)
{
    const struct jg_target *target = &self->plan->target;
    self->is_alone = true;
    for (int waited = 0; getppid() == target->watcher_pid && waited < ADOPTION_PATIENCE_MS;
         waited++)
        poll(NULL, 0, 1);
    struct jg_error ignored;
    if (target->attached || jg_subject_find(&self->job, target->main_pid, &ignored) < 0 ||
        self->job.first.is_killed) {
        finish(self, recorder, NULL, NULL);
        return;
    }
    jg_recorder_listen(recorder, self->job.pidfd);
    jg_sampler_lose_watcher(jg_recorder_sampler(recorder));
    jg_recorder_take_output(recorder);
}

static void show(void *context, struct jg_recorder *recorder)
{
    struct watched *self = context;
    if (self->is_ending)
        return;
    check_errors_stream(self);
    if (self->is_alone)
        finish_if_ended(self, recorder);
}

static void hear(void *context, struct jg_recorder *recorder)
{
    struct watched *self = context;
    uint64_t expirations;
    if (self->is_alone ||
        (self->timer >= 0 && read(self->timer, &expirations, sizeof expirations) > 0))
        show(self, recorder);
    if (self->is_alone)
        return;
    struct jg_message message;
    enum jg_link_state state;
    while ((state = jg_link_receive(self->link, &message)) == JG_LINK_MESSAGE &&
           message.type == JG_MESSAGE_SIGNAL) {
        jg_sampler_take_signal(jg_recorder_sampler(recorder), (int)jg_parse_count(message.text));
        jg_recorder_take_output(recorder);
    }
    if (state == JG_LINK_MESSAGE)
        finish(self, recorder, &message.end, &message.reaped);
    else if (state == JG_LINK_CLOSED)
        go_on_alone(self, recorder);
}

void jg_record_for_watcher(struct jg_plan *plan, int link)
{
    static struct watched self;
    self = (struct watched){.plan = plan, .link = link, .checked_us = jg_now_us(), .timer = -1};
    if (!plan->target.attached)
        jg_stream_find(&self.errors, plan->target.main_pid);
    if (self.errors.name[0] && plan->settings->interval_us > LONGEST_STREAM_CHECK_US) {
        struct timespec period = jg_timespec(LONGEST_STREAM_CHECK_US);
        self.timer = jg_fd_above_stdio(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
        timerfd_settime(self.timer, 0, &(struct itimerspec){period, period}, NULL);
    }
    jg_record(
        plan,
        &(struct jg_peer){
            .context = &self, .fds = {link, self.timer}, .tell = tell, .hear = hear, .show = show});
}
