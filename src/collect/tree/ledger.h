/* Adds up CPU time, faults and I/O over a job whose processes come and go.
 *
 * The kernel credits a process's use to the parent that waits for it, so the job's total is the sum
 * over live members, plus what the watcher reaped, plus what we last saw of processes that no
 * member waited for. */
#ifndef JG_COLLECT_TREE_LEDGER_H
#define JG_COLLECT_TREE_LEDGER_H

#include "collect/reaped.h"
#include "collect/tree/members.h"

struct jg_ledger {
    struct jg_usage tree; /* since recording began; these two never fall */
    struct jg_usage main;
    int64_t hidden_faults; /* of this tick, in processes that ended before we could read them */
    int64_t hidden_system_us;

    struct jg_usage reaped;
    struct jg_usage uncollected;
    struct jg_usage tree_at_start;
    struct jg_usage main_at_start;
    struct jg_usage main_own;     /* over its whole life */
    struct jg_usage main_reading; /* its last `own`, whose I/O includes reaped children's */
    int64_t main_children_faults;
    bool started;
    int64_t tick_us;    /* the time since the previous update: set it first */
    pid_t outer_parent; /* of an attached process */
    struct jg_usage outer_at_start;
};

void jg_ledger_take_reaped(struct jg_ledger *ledger, struct jg_members *members,
                           const struct jg_reaped *reaped);
/* Call once a tick, before the members that are gone are swept. */
void jg_ledger_update(struct jg_ledger *ledger, struct jg_members *members);

#endif
