/* Chooses the processes that get an action's signal. A launcher or a script that does not catch it
 * would die of it, and leave behind the workers that it was meant for. */
#ifndef JG_RECORDER_ALERTS_HANDLERS_H
#define JG_RECORDER_ALERTS_HANDLERS_H

#include <sys/types.h>

#include "base/buffer.h"

/* Appends to `chosen` the topmost of `pids` that handle the signal; both are lists of pid_t. If
 * none does, it is the command, unless the signal has no meaning but what a handler gives it. */
void jg_find_handlers(const struct jg_buffer *pids, pid_t command, int signal,
                      struct jg_buffer *chosen);

#endif
