/* Chooses the processes that get an action's signal. A launcher or a script that does not catch it
 * would die of it, and leave behind the workers that it was meant for. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* Appends to `chosen` the topmost of `pids` that handle the signal; both are lists of pid_t. If
 * none clearly does, it returns false and chooses the command; but for a signal that has no meaning
 * without a handler, those that may have one. */
bool jg_find_handlers(const struct jg_buffer *pids, pid_t command, int signal,
                      struct jg_buffer *chosen);
