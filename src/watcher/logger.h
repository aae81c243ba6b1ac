/* The watcher's side of `--log-to`. The logger is a Python process beside the job, which outlives
 * it and so can tell an experiment tracker how it ended. */
#pragma once

#include "recorder/plan.h"

struct jg_logger {
    pid_t pid;           /* 0 if there is none, or once it is reaped */
    int socket_fd;       /* brings its warnings; -1 if there is none, or nothing to wait for */
    int64_t patience_us; /* how long it may need once the job has ended */
};

/* Call it before the job is forked: a process that is older than the job is no part of it. Waits
 * until the logger has found the trackers' libraries, and fails if no interpreter has them. */
int jg_logger_start(struct jg_logger *logger, struct jg_plan *plan, struct jg_error *error);
/* For `jobgauge log`: replaces this process with a logger. Returns only if it cannot. */
void jg_logger_become(const struct jg_logging *logging, struct jg_error *error);
/* Appends what it has to say, when `socket_fd` can be read. */
void jg_logger_read_messages(struct jg_logger *logger, struct jg_buffer *text);
/* For a job that will not start after all. */
void jg_logger_kill(struct jg_logger *logger);
