/* Reaps the job and the orphans that the watcher adopts, and keeps their resource usage. */
#pragma once

#include "collect/reaped.h"

/* The eldest child that has ended, or 0. With a `pid` other than 0, it asks of that one alone. */
pid_t jg_ended_child(pid_t pid);
/* Whether this child has ended. One that is still exiting is given until the deadline. */
bool jg_child_ends_by(pid_t pid, int64_t deadline_us);
/* Reaps a child that has ended, and updates `reaped`, which starts zeroed. Only for a process that
 * owns all of its children. Other recorders and a child older than the job are reaped without being
 * counted, as pid -1. */
void jg_reap(struct jg_reaped *reaped, pid_t pid, pid_t job);
