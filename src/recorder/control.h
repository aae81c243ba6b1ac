/* The stream between a detached recorder and the program that started it.
 *
 * Requests are lines of SERIAL VERB [TEXT]. Back go lines of JSON, each with one of the keys
 * recorder, sample, alert, warning, refusal, reply and summary. Only our own package speaks it. */
#pragma once

#include <pthread.h>

#include "base/json.h"
#include "recorder/messages.h"
#include "recorder/plan.h"

struct jg_control {
    int fd;
    struct jg_buffer unread;
    pthread_mutex_t lock; /* guards the next */
    struct jg_buffer unsent;
};

struct jg_request {
    int64_t serial;
    char verb[16];
    char text[128];
};

enum jg_receive_result jg_control_receive(struct jg_control *control, struct jg_request *request);

/* These are thread-safe. What the peer does not take yet waits for the next call. */
void jg_control_send(struct jg_control *control, const char *lines);
/* An object with one text, which is null if empty; a reply, if `serial` is known. */
void jg_control_send_text(struct jg_control *control, int64_t serial, const char *key,
                          const char *text);
/* Returns whether all is sent. */
bool jg_control_flush(struct jg_control *control);
/* Whether the peer is so far behind that samples should be left out. */
bool jg_control_is_behind(struct jg_control *control);

void jg_control_put_hello(struct jg_json *json, const struct jg_plan *plan);
void jg_control_put_sample(struct jg_json *json, const struct jg_plan *plan,
                           const struct jg_frame *frame, int64_t highest_kib);
void jg_control_put_alert(struct jg_json *json, const struct jg_plan *plan,
                          const struct jg_alert *alert);
