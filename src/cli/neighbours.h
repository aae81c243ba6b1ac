/* As a command ends, reads the recordings of its job's other ranks, steps and array tasks, so that
 * the line in the log is for the whole script. The job waits for this, so it reads few recordings,
 * and gives up on a slow filesystem. */
#pragma once

#include "analysis/job/job.h"

/* Call once in a process: what it reads is never freed. Returns false if a thread still reads the
 * job, which must then not be freed either. */
bool jg_join_neighbours(struct jg_job *own);
