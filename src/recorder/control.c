#include "recorder/control.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    LONGEST_REQUEST_BYTES = 4096,
    BEHIND_BYTES = 2 << 20,
};

enum jg_receive_result jg_control_receive(struct jg_control *control, struct jg_request *request)
{
    struct jg_buffer *unread = &control->unread;
    char *end;
    while (!(end = unread->size ? memchr(unread->data, '\n', unread->size) : NULL)) {
        char piece[512];
        ssize_t got = recv(control->fd, piece, sizeof piece, MSG_DONTWAIT);
        if (got <= 0)
            return got < 0 && errno == EAGAIN ? JG_RECEIVED_NOTHING : JG_RECEIVED_END;
        if (unread->size > LONGEST_REQUEST_BYTES)
            jg_buffer_clear(unread);
        jg_buffer_add(unread, piece, (size_t)got);
    }
    *end = '\0';
    char *verb;
    *request = (struct jg_request){.serial = strtoll(unread->data, &verb, 10)};
    sscanf(verb, "%15s %127[^\n]", request->verb, request->text);
    jg_buffer_drop_front(unread, (size_t)(end + 1 - unread->data));
    return JG_RECEIVED_MESSAGE;
}

bool jg_control_flush(struct jg_control *control)
{
    pthread_mutex_lock(&control->lock);
    struct jg_buffer *unsent = &control->unsent;
    ssize_t sent = unsent->size
                       ? send(control->fd, unsent->data, unsent->size, MSG_DONTWAIT | MSG_NOSIGNAL)
                       : 0;
    if (sent > 0)
        jg_buffer_drop_front(unsent, (size_t)sent);
    else if (sent < 0 && errno != EAGAIN)
        jg_buffer_clear(unsent);
    bool is_done = unsent->size == 0;
    pthread_mutex_unlock(&control->lock);
    return is_done;
}

void jg_control_send(struct jg_control *control, const char *lines)
{
    pthread_mutex_lock(&control->lock);
    jg_buffer_add_text(&control->unsent, lines);
    pthread_mutex_unlock(&control->lock);
    jg_control_flush(control);
}

void jg_control_send_text(struct jg_control *control, int64_t serial, const char *key,
                          const char *text)
{
    JG_AUTO_BUFFER line = {0};
    struct jg_json json = {.out = &line};
    jg_json_open(&json, NULL, '{');
    if (jg_known(serial))
        jg_json_integer(&json, "reply", serial);
    jg_json_name(&json, key, text);
    jg_json_close(&json, '}');
    jg_control_send(control, jg_buffer_text(&line));
}

bool jg_control_is_behind(struct jg_control *control)
{
    pthread_mutex_lock(&control->lock);
    bool is_behind = control->unsent.size > BEHIND_BYTES;
    pthread_mutex_unlock(&control->lock);
    return is_behind;
}

void jg_control_put_hello(struct jg_json *json, const struct jg_plan *plan)
{
    const struct jg_allocation *allocation = &plan->resources.allocation;
    jg_json_open(json, NULL, '{');
    jg_json_integer(json, "recorder", getpid());
    jg_json_string(json, "id", plan->start.id);
    jg_json_string(json, "marks", plan->marks_address);
    jg_json_name(json, "path", jg_buffer_text(&plan->path));
    jg_json_bool(json, "kills_whole_group", allocation->kills_whole_group == 1);
    jg_json_open(json, "allocation", '{');
    jg_json_integer(json, "memory_bytes", allocation->memory_bytes);
    jg_json_number(json, "cpus", jg_real(allocation->centicores) / 100);
    jg_json_name(json, "source", allocation->memory_source);
    jg_json_close(json, '}');
    jg_json_close(json, '}');
}

static void put_device(struct jg_json *json, const struct jg_frame *frame, int first, bool *is_done)
{
    jg_json_open(json, frame->series[first].device, '{');
    for (int i = first; i < frame->count; i++) {
        if (is_done[i] || strcmp(frame->series[i].device, frame->series[first].device) != 0)
            continue;
        is_done[i] = true;
        if (jg_known(frame->values[i]))
            jg_json_number(json, frame->series[i].name, jg_frame_value(frame, i));
    }
    jg_json_close(json, '}');
}

void jg_control_put_sample(struct jg_json *json, const struct jg_plan *plan,
                           const struct jg_frame *frame, int64_t highest_kib)
{
    jg_json_open(json, NULL, '{');
    jg_json_number(json, "timestamp", jg_seconds(plan->start.unix_us + frame->time_us));
    jg_json_number(json, "seconds", jg_seconds(frame->time_us));
    jg_json_number(json, "highest_bytes", (double)highest_kib * JG_KIB);
    jg_json_open(json, "sample", '{');
    bool is_done[JG_MOST_SERIES] = {0};
    for (int i = 0; i < frame->count; i++) {
        if (!is_done[i] && frame->series[i].scope != JG_OWN_GAUGE)
            put_device(json, frame, i, is_done);
    }
    jg_json_close(json, '}');
    jg_json_open(json, "gpus", '[');
    JG_EACH_ITEM (gpu, &plan->gpus, const struct jg_gpu_record) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "device", gpu->device);
        jg_json_string(json, "uuid", gpu->uuid);
        jg_json_string(json, "name", gpu->name);
        jg_json_string(json, "vendor", gpu->vendor);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

void jg_control_put_alert(struct jg_json *json, const struct jg_plan *plan,
                          const struct jg_alert *alert)
{
    jg_json_open(json, NULL, '{');
    jg_json_open(json, "alert", '{');
    jg_json_number(json, "timestamp", jg_seconds(plan->start.unix_us + alert->time_us));
    jg_json_string(json, "name", alert->name);
    jg_json_string(json, "level", alert->level);
    jg_json_string(json, "device", alert->device);
    jg_json_string(json, "message", alert->message);
    jg_json_close(json, '}');
    jg_json_close(json, '}');
}
