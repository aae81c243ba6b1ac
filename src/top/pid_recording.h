/* Finds a recording for `top --pid`: the one that is being made of the process, or else a temporary
 * one that `jobgauge attach` writes. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

struct jg_pid_recording {
    struct jg_buffer path;
    pid_t attacher; /* our `jobgauge attach`, or 0 */
    int file;       /* the temporary recording, or -1 */
};

/* Call it on the main thread, whose death ends the attacher. Close it even after a failure. */
int jg_pid_recording_open(struct jg_pid_recording *recording, pid_t pid, struct jg_error *error);
void jg_pid_recording_close(struct jg_pid_recording *recording);
