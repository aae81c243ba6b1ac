/* The watcher's side of `--push`. The pusher is a process that only reads the recording's file, so
 * the network can hold up neither the recorder nor the job. */
#pragma once

#include "recorder/plan.h"

struct jg_pusher {
    pid_t pid;
    int socket_fd; /* brings its messages; -1 if there is no pusher, or once it has gone */
};

/* Call it before the job is forked: a process that is older than the job is no part of it. A pusher
 * that cannot start is a warning. */
void jg_pusher_start(struct jg_pusher *pusher, const struct jg_plan *plan);
/* Appends what it has to say, when `socket_fd` can be read. */
void jg_pusher_read_messages(struct jg_pusher *pusher, struct jg_buffer *text);
/* Kills it if it is still there, and returns whether it was. */
bool jg_pusher_kill(struct jg_pusher *pusher);
