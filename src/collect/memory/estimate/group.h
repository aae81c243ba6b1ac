/* The job's memory by the kernel's own count, where it has a cgroup to itself. */
#pragma once

#include "collect/memory/estimate/process.h"

/* Its private memory, or its shared. */
struct jg_group_part {
    int64_t others;   /* what is in the group but not the job's */
    int64_t visitors; /* of that, what came while the job could not have taken it */
    int64_t unseen;   /* what the group showed that the processes did not */
    bool has_begun;
};

/* Sizes are KiB, without hugetlb pages, which a memory cgroup does not count. */
struct jg_group {
    bool counts; /* the rest holds only if so */
    int64_t level, shared, swap;
    struct jg_guess top; /* in the latest gap, by the group's own peak; `likely` may be 0 */

    struct jg_group_reading before;
    struct jg_group_part private_part, shared_part;
    int64_t others_swap;
};

/* What the other sources show. */
struct jg_seen {
    int64_t private_kib, shared_kib;
    int64_t could_take; /* the most that the job can have taken in the gap, in any way */
};

void jg_group_take(struct jg_group *group, const struct jg_group_reading *now,
                   const struct jg_counters *counters, struct jg_seen seen);
