/* Decides from two readings of a process whether it has made progress. It reads nothing.
 *
 * Real work counts wherever it is done: computing, or moving data in bulk. Slighter signs, such as
 * a line of output or a new process, count only in what the job is waiting for. See roles.h. */
#pragma once

#include "recorder/stall/watched.h"

/* Whether a thread does nothing but wait, however busy it is. */
bool jg_only_waits(const struct jg_watched_process *process,
                   const struct jg_watched_thread *thread);
/* Call once a look, after the roles are assigned. */
bool jg_has_progressed(const struct jg_watched_job *job, struct jg_watched_process *process);
/* The same for its traffic alone, which is read last. */
bool jg_has_transferred(const struct jg_watched_job *job, struct jg_watched_process *process);
/* Whether the job may be waiting for something that goes on where we cannot see it: for a person,
 * for work outside its tree, or for a process that someone has stopped. */
bool jg_waits_out_of_sight(const struct jg_watched_job *job);
