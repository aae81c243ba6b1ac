/* The job's memory by the kernel's own count, where it has a cgroup to itself. */
#ifndef JG_COLLECT_MEMORY_ESTIMATE_GROUP_H
#define JG_COLLECT_MEMORY_ESTIMATE_GROUP_H

#include "collect/memory/estimate/process.h"

/* Sizes are KiB, without hugetlb pages, which a memory cgroup does not count. */
struct jg_group {
    bool counts; /* the rest holds only if so */
    int64_t level, shared;
    struct jg_guess top; /* in the latest gap, by the group's own peak; `likely` may be 0 */

    struct jg_group_reading before;
    int64_t others_private, others_shared; /* what is in the group but not the job's */
    int64_t unseen_private, unseen_shared; /* what it showed that the processes did not */
};

/* `private_kib` and `shared_kib` are what the other sources show. */
void jg_group_take(struct jg_group *group, const struct jg_group_reading *now,
                   const struct jg_counters *counters, int64_t private_kib, int64_t shared_kib);

#endif
