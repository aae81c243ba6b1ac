/* Which processes and threads the job is waiting for. A heartbeat writes, wakes and starts programs
 * just as slow work does, and only this tells the two apart. It reads nothing.
 *
 * A process is *left out* if its parent waits for something else, or if it is a known monitor. A
 * *go-between*, such as a launcher or `tee`, shows only what others do. */
#pragma once

#include "recorder/stall/watched.h"

/* Call when all processes have been read. */
void jg_roles_assign(struct jg_watched_job *job);

enum jg_thread_role {
    JG_ROLE_ASIDE,
    JG_ROLE_UNCLEAR, /* nothing shows that the job waits for it, or for something else */
    JG_ROLE_AWAITED,
};

enum jg_thread_role jg_role_of(const struct jg_watched_job *job,
                               const struct jg_watched_process *process,
                               const struct jg_watched_thread *thread);
