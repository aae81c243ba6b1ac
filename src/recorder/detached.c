#include "recorder/detached.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/spawn.h"
#include "recorder/attached.h"
#include "recorder/control.h"
#include "recorder/recorder.h"
#include "recorder/sections.h"

#define LONGEST_FINISH_US (950 * JG_MILLISECOND)
/* A machine that has just run out of memory is slow, and the bundle is wanted most then. */
#define LONGEST_FINISH_AFTER_DEATH_US (10 * LONGEST_FINISH_US)

enum {
    /* A dying process closes its descriptors a moment before it can be seen to have ended. */
    DEATH_PATIENCE_MS = 200,
    DEATH_POLL_MS = 5,
};

struct detached {
    struct jg_plan plan;
    struct jg_settings *settings;
    const struct jg_detached_options *options;
    struct jg_attached attached;
    struct jg_control control;
    struct jg_sections sections;
    struct jg_buffer alerts, lines; /* of JSON */
    int64_t sent_us;
    int64_t highest_kib;  /* of the job's memory since the last sample that was sent */
    int64_t store_serial; /* of a request that is answered once the file is up to date, or 0 */
    bool has_sent_hello, owes_sample, is_ending, has_died;
};

static void take_alert(void *context, const struct jg_alert *alert)
{
    struct detached *self = context;
    if (!jg_control_is_behind(&self->control))
        jg_control_put_alert(&(struct jg_json){.out = &self->alerts}, &self->plan, alert);
}

static void send_summary(struct detached *self, int64_t serial, const char *summary)
{
    JG_AUTO_BUFFER line = {0};
    if (jg_known(serial))
        jg_buffer_printf(&line, "{\"reply\": %lld, \"so_far\": ", (long long)serial);
    else
        jg_buffer_add_text(&line, "{\"summary\": ");
    jg_buffer_printf(&line, "%.*s}\n", (int)strcspn(summary, "\n"), *summary ? summary : "null");
    jg_control_send(&self->control, jg_buffer_text(&line));
}

static void start_epilogue(struct detached *self, const char *path)
{
    JG_AUTO_BUFFER words = {0};
    for (const char *const *word = self->options->epilogue; *word; word++)
        jg_buffer_add(&words, word, sizeof *word);
    jg_buffer_add(&words, (const char *[]){path, NULL}, 2 * sizeof path);
    if (!words.failed)
        jg_spawn(JG_ITEMS(&words, const char *), &(struct jg_buffer){0}, -1, -1);
}

static void send_message(void *context, enum jg_message_type type, const char *text)
{
    struct detached *self = context;
    if (type == JG_MESSAGE_READY) {
        jg_control_send_text(&self->control, 0, "error", "");
    } else if (type == JG_MESSAGE_REFUSED) {
        jg_control_send_text(&self->control, JG_UNKNOWN, "refusal", text);
        _exit(1);
    } else if (type == JG_MESSAGE_WARNING || type == JG_MESSAGE_UNSAVED) {
        jg_control_send_text(&self->control, JG_UNKNOWN, "warning", text);
    } else if (type == JG_MESSAGE_SUMMARY) {
        send_summary(self, JG_UNKNOWN, text);
    } else if (type == JG_MESSAGE_DONE) {
        if (self->has_died && self->options->epilogue && *text)
            start_epilogue(self, text);
        while (!jg_control_flush(&self->control))
            poll(&(struct pollfd){self->control.fd, POLLOUT, 0}, 1, -1);
    }
}

static void finish(struct detached *self, struct jg_recorder *recorder, const struct jg_end *end)
{
    self->is_ending = self->owes_sample = true;
    jg_recorder_set_deadline(self->has_died && self->options->epilogue
                                 ? LONGEST_FINISH_AFTER_DEATH_US
                                 : LONGEST_FINISH_US);
    jg_recorder_finish(recorder, end, NULL);
}

static void finish_if_dead(struct detached *self, struct jg_recorder *recorder)
{
    struct jg_end end;
    if (self->is_ending || !jg_attached_has_ended(&self->attached, &end))
        return;
    self->has_died = true;
    finish(self, recorder, &end);
}

/* `outcome` is that of the tracked block: success, failure, or anything else for unknown. */
static void stop(struct detached *self, struct jg_recorder *recorder, const char *outcome)
{
    struct jg_end end;
    jg_fields_reset(jg_end_fields, &end);
    end.detached = 1;
    if (strcmp(self->plan.start.mode, "track") == 0 &&
        (strcmp(outcome, "success") == 0 || strcmp(outcome, "failure") == 0))
        end.block_failed = strcmp(outcome, "failure") == 0;
    finish(self, recorder, &end);
}

static void answer(struct detached *self, struct jg_recorder *recorder,
                   const struct jg_request *request)
{
    struct jg_sampler *sampler = jg_recorder_sampler(recorder);
    struct jg_error error = {0};
    bool wants_summary = strcmp(request->verb, "summary") == 0;
    bool wants_file = strcmp(request->verb, "store") == 0;
    self->store_serial = wants_file ? request->serial : 0;
    if (wants_summary || wants_file || strcmp(request->verb, "sample") == 0) {
        self->owes_sample = true;
        jg_sampler_catch_up(sampler, wants_summary || wants_file);
        jg_recorder_take_output(recorder);
    } else if (strcmp(request->verb, "recap") == 0) {
        wants_summary = true; /* of the samples so far, without a new one */
    } else if (strcmp(request->verb, "threshold") == 0) {
        int rule = jg_alert_settings_set(&self->settings->alerts, request->text, &error);
        if (rule >= 0)
            jg_sampler_rearm(sampler, (enum jg_rule)rule);
    } else {
        jg_sampler_receive_marks(sampler);
        jg_recorder_take_output(recorder);
    }
    if (wants_file)
        return;
    if (!wants_summary) {
        jg_control_send_text(&self->control, request->serial, "error", error.text);
        return;
    }
    JG_AUTO_BUFFER summary = {0};
    const struct jg_observer *observer = &self->settings->observer;
    observer->conclude(observer->context, &summary, jg_buffer_text(&self->plan.path));
    send_summary(self, request->serial, jg_buffer_text(&summary));
}

static void on_stored(void *context)
{
    struct detached *self = context;
    if (self->store_serial)
        jg_control_send_text(&self->control, self->store_serial, "error", "");
    self->store_serial = 0;
}

static void on_readable(void *context, struct jg_recorder *recorder)
{
    struct detached *self = context;
    jg_control_flush(&self->control);
    struct jg_request request;
    enum jg_receive_result state = JG_RECEIVED_NOTHING;
    while (!self->is_ending &&
           (state = jg_control_receive(&self->control, &request)) == JG_RECEIVED_MESSAGE) {
        if (strcmp(request.verb, "stop") == 0)
            stop(self, recorder, request.text);
        else
            answer(self, recorder, &request);
    }
    if (self->options->serves_sections && !self->is_ending) {
        /* They do without the stream, so its end says nothing. */
        state = JG_RECEIVED_NOTHING;
        jg_sampler_serve_sections(jg_recorder_sampler(recorder), &self->sections);
        jg_recorder_take_output(recorder);
        if (self->sections.is_done)
            stop(self, recorder, "");
    }
    struct pollfd death = {self->attached.pidfd, POLLIN, 0};
    if (poll(&death, 1, 0) > 0)
        finish_if_dead(self, recorder);
    for (int waited = 0; state == JG_RECEIVED_END && !self->is_ending; waited += DEATH_POLL_MS) {
        poll(&death, 1, DEATH_POLL_MS);
        finish_if_dead(self, recorder);
        if (waited >= DEATH_PATIENCE_MS && !self->is_ending)
            stop(self, recorder, "");
    }
}

static void on_sample(void *context, struct jg_recorder *recorder)
{
    struct detached *self = context;
    jg_buffer_clear(&self->lines);
    if (!self->has_sent_hello && self->options->serves_sections &&
        !(jg_sections_open(&self->sections, self->plan.marks_address) &&
          jg_recorder_listen(recorder, self->sections.fd, false)))
        send_message(self, JG_MESSAGE_REFUSED, "cannot open a local socket");
    if (!self->has_sent_hello)
        jg_control_put_hello(&(struct jg_json){.out = &self->lines}, &self->plan);
    const struct jg_frame *frame = jg_sampler_frame(jg_recorder_sampler(recorder));
    bool is_wanted = self->options->streams && !jg_control_is_behind(&self->control);
    if (frame->time_us != self->sent_us)
        self->highest_kib = jg_max(self->highest_kib,
                                   jg_frame_get(frame, jg_frame_find(frame, JG_MEMORY, JG_TREE)));
    if (!self->has_sent_hello || self->owes_sample || self->alerts.size > 0 ||
        (is_wanted && frame->time_us != self->sent_us && !frame->is_probe)) {
        jg_control_put_sample(&(struct jg_json){.out = &self->lines}, &self->plan, frame,
                              self->highest_kib);
        self->highest_kib = 0;
    }
    jg_buffer_add(&self->lines, self->alerts.data, self->alerts.size);
    jg_buffer_clear(&self->alerts);
    jg_control_send(&self->control, jg_buffer_text(&self->lines));
    self->sent_us = frame->time_us;
    self->has_sent_hello = true;
    self->owes_sample = false;
    if (self->attached.pidfd < 0)
        finish_if_dead(self, recorder);
}

int jg_record_detached(pid_t pid, struct jg_settings *settings,
                       const struct jg_detached_options *options, struct jg_error *error)
{
    static struct detached self = {.control = {.lock = PTHREAD_MUTEX_INITIALIZER}};
    prctl(PR_SET_NAME, JG_RECORDER_NAME);
    self.settings = settings;
    self.options = options;
    jg_plan_init(&self.plan, settings, pid == getppid() ? "track" : "attach");
    self.plan.take_alert = take_alert;
    self.plan.alert_context = &self;
    self.plan.target.wants_host_always = options->streams;
    int status = jg_attached_open(&self.attached, pid, &self.plan, error);
    if (status < 0)
        return status;
    self.control.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    pid_t recorder = self.control.fd < 0 ? -1 : fork();
    if (recorder != 0)
        return recorder < 0 ? jg_fail(error, errno, "cannot start the recorder") : 0;
    setsid();
    self.plan.target.watcher_pid = getpid();
    jg_record(&self.plan, &(struct jg_peer){&self,
                                            {self.control.fd, self.attached.pidfd},
                                            true,
                                            send_message,
                                            on_readable,
                                            on_sample,
                                            on_stored});
}
