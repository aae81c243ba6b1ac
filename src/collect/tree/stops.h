/* Whether the job is stopped or frozen, and whether a signal can reach it. */
#pragma once

#include "collect/tree/members.h"

/* By the latest readings: some process is stopped, and any other sleeps above or below one that is,
 * as a shell does while it waits for its command. */
bool jg_members_are_stopped(const struct jg_members *members);
/* Whether the process is in a frozen cgroup. It reads a few files. */
bool jg_process_is_frozen(pid_t pid);
/* Whether all ignore the signal. It reads a file of each, up to the first that does not. */
bool jg_members_ignore(const struct jg_members *members, int signal);
