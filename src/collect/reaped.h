/* Waits for children on behalf of the recorder, and keeps what only their parent can learn. */
#ifndef JG_COLLECT_REAPED_H
#define JG_COLLECT_REAPED_H

#include "collect/procfs.h"

/* Plain data, small enough for one atomic write to a pipe. */
struct jg_reaped {
    /* The latest child. */
    pid_t pid;
    int wait_status;
    char name[JG_NAME_BYTES];
    int64_t start_ticks;
    struct jg_usage own;   /* for I/O, that of its first thread alone */
    struct jg_usage whole; /* with the children that it had waited for */
    /* All children so far, so that a lost message loses nothing from the totals. */
    struct jg_usage total;
    struct jg_usage left_out; /* of other recorders, which samples may have taken for the job's */
    int64_t children_faults;  /* the kernel's count of minor ones, with uncounted children too */
    int64_t largest_resident_kib;
};

/* The eldest child that has ended, or 0. With a `pid` other than 0, it asks of that one alone. */
pid_t jg_ended_child(pid_t pid);
/* Whether this child has ended. One that is in the middle of its exit is given until the deadline.
 */
bool jg_child_ends_by(pid_t pid, int64_t deadline_us);
/* Reaps a child that has ended, and updates `reaped`, which starts zeroed. Only for a process that
 * owns all of its children. A child with the pid `helper` is reaped without being counted; so are
 * other recorders and one older than the job, as pid -1. */
void jg_reap(struct jg_reaped *reaped, pid_t pid, pid_t job, pid_t helper);

#endif
