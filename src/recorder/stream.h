/* Standard error, which we share with the job. If it is a pipe or a socket, its reader waits until
 * all have closed it, so when the job does we must too. */
#ifndef JG_RECORDER_STREAM_H
#define JG_RECORDER_STREAM_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

struct jg_stream {
    char name[PATH_MAX]; /* as /proc gives it; empty if nobody waits for its end */
    pid_t writer;        /* who last had it open, and as which descriptor */
    int writer_fd;
};

/* Call while it is still our standard error. `job` has it as its own. */
void jg_stream_find(struct jg_stream *stream, pid_t job);
/* Whether that writer still has it. This is cheap. */
bool jg_stream_is_still_open(const struct jg_stream *stream);
/* Looks for a writer among these pid_t. One whose descriptors are hidden counts. */
bool jg_stream_find_writer(struct jg_stream *stream, const struct jg_buffer *pids);

#endif
