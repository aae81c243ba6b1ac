/* Counts once the anonymous memory that forked processes have in common.
 *
 * A child that has forked without exec is charged only for what it did not inherit. The kernel's
 * counters say how much that is until page faults raise the doubt that pages were copied; then a
 * look at its page tables settles it, as far as a budget of CPU time allows. */
#ifndef JG_COLLECT_TREE_FORKS_H
#define JG_COLLECT_TREE_FORKS_H

#include "base/budget.h"
#include "collect/tree/members.h"

struct jg_forks {
    int64_t anonymous_kib; /* of the whole job */
    int64_t swap_kib;
    int64_t copied_kib;        /* the part of it that live forks have copied by writing */
    int64_t likely_copies_kib; /* on top, going by page faults that no look has checked yet */
    bool looks_pending;
};

/* Sets the charge of every member. Call before the members that are gone are swept. */
void jg_forks_update(struct jg_forks *forks, struct jg_members *members, struct jg_budget *budget,
                     int64_t now_us);
/* This member's part of `likely_copies_kib`. */
int64_t jg_forks_likely_copies_kib(const struct jg_member *member);

#endif
