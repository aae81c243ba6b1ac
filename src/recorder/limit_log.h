/* Follows the job towards the system's limits and the end of its filesystems' room. If the job
 * fails, it records how near it came to each. Not thread-safe. */
#pragma once

#include "collect/filesystems/watch.h"
#include "collect/limits/processes.h"
#include "collect/limits/tasks.h"
#include "recorder/plan.h"
#include "recording/writer.h"

/* Zero it, and set the first four. */
struct jg_limit_log {
    const struct jg_plan *plan;
    struct jg_tree *tree; /* or NULL */
    struct jg_frame *frame;
    struct jg_writer *writer;

    int64_t started_unix_us;
    struct jg_process_limits processes;
    struct jg_tasks tasks;
    struct jg_filesystem_watch filesystems;
};

void jg_limit_log_open(struct jg_limit_log *log);
/* Call after the collectors. It does not block. */
void jg_limit_log_update(struct jg_limit_log *log);
/* The time to the next reading that would help, or INT64_MAX. */
int64_t jg_limit_log_wanted_us(const struct jg_limit_log *log);
/* Call after the last update. It waits briefly for filesystems. `reaped` may be NULL.
 * `has_raised` says that the job has reported an exception. */
void jg_limit_log_finish(struct jg_limit_log *log, const struct jg_end *end,
                         const struct jg_reaped *reaped, bool has_raised);
void jg_limit_log_close(struct jg_limit_log *log);
