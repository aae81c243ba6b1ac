/* Tells when no process of the job has standard error open any more. If that is a pipe or a socket,
 * its reader waits until all writers have closed it, so jobgauge must then close it too. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

struct jg_job_stderr {
    char name[PATH_MAX]; /* as /proc gives it; empty if nobody waits for its end */
    pid_t writer;        /* who last had it open, and as which descriptor */
    int writer_fd;
};

/* Call while it is still our standard error. `job` has it as its own. */
void jg_job_stderr_init(struct jg_job_stderr *stream, pid_t job);
/* Whether that writer still has it. This is cheap. */
bool jg_job_stderr_is_open(const struct jg_job_stderr *stream);
/* Looks for a writer among these pid_t. One whose descriptors are hidden counts. */
bool jg_job_stderr_find_writer(struct jg_job_stderr *stream, const struct jg_buffer *pids);
