/* Wakes the recorder when a process of a sleeping job begins to run or ends, and when a large one
 * of any job ends. So a job that sleeps needs few probes, and the end of one process is not
 * confused with the start of the next.
 *
 * The first is a timer on each process's CPU clock, which the kernel checks at its scheduler tick.
 * Until it fires, the process's own readings of that clock lag by up to one tick. A shell starts
 * its next commands in less than a tick, but the end of the previous one tells of that. */
#pragma once

#include "collect/tree/members.h"

/* Set `signal_fd` to -1 in a zeroed one. */
struct jg_wakeups {
    int signal_fd;
    bool are_set; /* since they were last cleared */
};

/* For a job that sleeps. Returns whether every member has a timer. */
bool jg_wakeups_set(struct jg_wakeups *wakeups, struct jg_members *members);
/* Call when the job has run, before the next. */
void jg_wakeups_clear(struct jg_wakeups *wakeups);
/* Asks to be woken by the end of each member that has become large. */
void jg_wakeups_watch_ends(struct jg_members *members);
