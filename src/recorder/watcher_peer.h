/* The recorder of `run` and `attach`, which a watcher forks and sends messages to. */
#pragma once

#include "recorder/plan.h"

/* Records until the job has ended. If the watcher of `run` is killed, that goes on without it.
 * Call it in a new process. */
_Noreturn void jg_record_for_watcher(struct jg_plan *plan, int socket_fd);
