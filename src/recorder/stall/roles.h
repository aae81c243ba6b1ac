/* Which processes and threads the job is waiting for. A heartbeat writes, wakes and starts programs
 * just as slow work does, and only this tells the two apart. It reads nothing.
 *
 * A process is *left out* if its parent waits for something else, or if it is a known monitor. A
 * *go-between*, such as a launcher or `tee`, shows only what others do. */
#pragma once

#include "recorder/stall/watched.h"

/* Call when all processes have been read. */
void jg_roles_assign(struct jg_watched_job *job);
/* Whether a process's main thread waits for its other threads. */
bool jg_waits_for_its_threads(const struct jg_watched_job *job,
                              const struct jg_watched_process *process);
