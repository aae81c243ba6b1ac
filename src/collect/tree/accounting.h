/* The total use of a job whose processes end while they are being read.
 *
 * The kernel adds a process's counters to those of the parent that waits for it. So there are two
 * lower bounds on the total, and the accounting takes the higher:
 *   - the sum over live members, plus what was reaped outside the job, plus what is proven lost;
 *   - the previous total, plus what members have used themselves since.
 * The total never falls, so it must never be too high. The sum therefore has a member only if that
 * was there after all who could reap it had been read. Use that is missing from the sum is on its
 * way to a parent, until readings taken after the process's end prove it lost. */
#pragma once

#include "collect/tree/members.h"

struct jg_process_id {
    pid_t pid;
    int64_t start_ticks;
};

/* All that the accounting asks of the kernel. */
struct jg_accounting_source {
    void (*read)(struct jg_members *members, struct jg_member *member);
    int64_t (*clock_us)(clockid_t clock);
    /* Whether a process that is gone for us may not have been credited to its parent yet. */
    bool (*lingers)(struct jg_members *members, struct jg_process_id process);
    /* Whether `reaped` has everything that was reaped outside the job until now. */
    bool (*has_all_reaped)(void *context, struct jg_members *members);
    void *context;
};

/* It starts zeroed. The owner frees `lingering`. */
struct jg_accounting {
    struct jg_usage reaped; /* outside the job, as by the watcher. The caller raises it */

    struct jg_usage total;
    struct jg_usage seen;      /* the part that members' own readings showed; without I/O */
    struct jg_usage discarded; /* the last readings of children that a live parent did not get */
    struct jg_usage missing;   /* what else is proven to have reached nobody */

    struct jg_usage shortfall; /* of the sum, against the total */
    int64_t summed_reaped_faults;
    struct jg_buffer lingering; /* struct jg_process_id */
};

/* Call it once the members have been read in their order, and before the gone are swept. If any
 * process has ended it reads some again, and may find more of them gone. */
void jg_accounting_update(struct jg_accounting *accounting, struct jg_members *members,
                          const struct jg_accounting_source *source);
/* A cheaper update for a tick in which only CPU time changed. False if that is not enough. */
bool jg_accounting_add_cpu_time(struct jg_accounting *accounting, struct jg_members *members);
