/* Counts once the shared memory, or the mapped files, that several processes have resident. */
#ifndef JG_COLLECT_TREE_MAPPED_H
#define JG_COLLECT_TREE_MAPPED_H

#include "base/budget.h"
#include "collect/tree/pagemap.h"

/* Zero it, then set `backing`. */
struct jg_mapped {
    enum jg_backing backing;
    int64_t total_kib;
    bool look_pending;

    int64_t seen_kib;  /* what the last look found */
    int64_t doubt_kib; /* how far the processes' own figures have moved since */
    int64_t next_look_us;
    int64_t look_delay_us;
};

void jg_mapped_update(struct jg_mapped *mapped, struct jg_members *members,
                      struct jg_budget *budget, int64_t now_us);

#endif
