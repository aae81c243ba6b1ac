/* The CPU time, faults and I/O of a job and of its main process. It gives the accounting what the
 * kernel and the watcher say, and notes when the kernel has dropped some of the job's use. */
#pragma once

#include "collect/reaped.h"
#include "collect/tree/accounting.h"

struct jg_ledger {
    struct jg_usage tree; /* since recording began; these two never fall */
    struct jg_usage main;
    /* What this tick learnt of processes that have ended, and no reading of theirs showed. */
    int64_t hidden_faults;
    int64_t hidden_system_us;
    bool loses_children; /* the kernel is dropping use that only samples can save */

    struct jg_accounting accounting;
    struct jg_usage left_out; /* see struct jg_reaped */
    int64_t watchers_faults;  /* of its children, as far as it has told */
    int64_t discarded_faults;
    struct jg_usage tree_at_start;
    struct jg_usage main_at_start;
    struct jg_usage main_own;     /* over its whole life */
    struct jg_usage main_reading; /* its last `own`, whose I/O includes reaped children's */
    int64_t main_children_faults;
    bool started;
    bool main_has_left; /* it was an attached one, and its use is in the accounting's `reaped` */
    int64_t tick_us;    /* the time since the previous update: set it first */
    pid_t outer_parent; /* of an attached process */
    struct jg_usage outer_at_start;
};

void jg_ledger_take_reaped(struct jg_ledger *ledger, struct jg_members *members,
                           const struct jg_reaped *reaped);
/* Call once a tick, before ended members are swept. `only_ran`: only CPU time has changed. */
void jg_ledger_update(struct jg_ledger *ledger, struct jg_members *members, bool only_ran);
