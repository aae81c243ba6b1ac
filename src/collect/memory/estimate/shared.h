/* The job's shared memory, files in memory and hugetlb pages.
 *
 * Most of it is measured. Two kinds cannot be: pages that workers have left in a segment without a
 * name or descriptor, and files whose last descriptor waits in a socket. Those are bounded by the
 * page faults and writes that nothing else accounts for. */
#pragma once

#include "collect/memory/estimate/process.h"

/* In KiB. */
struct jg_parts {
    int64_t shared, tmpfs, huge;
};

struct jg_shared {
    struct jg_parts sure;
    struct jg_guess queued, left;
    int64_t error;
    bool was_growing; /* at the previous reading */

    /* Since the last look: */
    int64_t filled;       /* the most that may have gone into objects */
    int64_t dropped;      /* mappings that ended */
    int64_t leaving;      /* the part of `filled` of processes that have ended */
    bool has_new_mapping; /* which may show known pages again */
    int64_t room_at_look;
    int64_t at_look; /* the sum of `sure` then */
    int64_t missed;  /* of the earlier `filled`, by a look at the previous reading */
    /* Over the whole job: */
    bool is_in_use; /* now, or a moment ago */
    int64_t used_us;
    int64_t forks_grew, forks_grew_shared;
};

static inline int64_t jg_parts_sum(struct jg_parts parts)
{
    return parts.shared + parts.tmpfs + parts.huge;
}

/* The most that there may be besides what is sure. */
static inline int64_t jg_shared_unsure(const struct jg_shared *shared)
{
    return shared->queued.most + shared->left.most + shared->error;
}

/* Takes a process's step. Returns the change in the shared memory that it has resident. */
int64_t jg_shared_step(struct jg_shared *shared, const struct jg_process_reading *before,
                       const struct jg_process_reading *after, const struct jg_step *step);
void jg_shared_take(struct jg_shared *shared, const struct jg_objects_reading *objects,
                    const struct jg_buffer *processes, int64_t now_us);
