/* What the accounting keeps for each member. */
#ifndef JG_COLLECT_TREE_ACCOUNT_H
#define JG_COLLECT_TREE_ACCOUNT_H

#include "collect/procfs.h"

struct jg_account {
    struct jg_usage own;     /* the highest of its readings so far */
    int64_t children_faults; /* as of the latest sum */
    bool is_closed;          /* it is gone, and the accounting has taken note */
    bool awaits_parent;      /* its parent's next reading shows whether that waited for it */
    bool discards_children;  /* one of them ended, and added nothing to its counters */
};

#endif
