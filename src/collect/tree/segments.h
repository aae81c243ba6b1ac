/* Shared memory that is the job's though no process's counters show it: files that it has written
 * to a tmpfs, and pages that a worker has left in a segment which the job still maps. All of it is
 * found through the job's own descriptors and mappings, so a neighbour's is never taken for it. */
#ifndef JG_COLLECT_TREE_SEGMENTS_H
#define JG_COLLECT_TREE_SEGMENTS_H

#include "base/budget.h"
#include "collect/tree/members.h"
#include "collect/tree/shm_watch.h"
#include "collect/tree/stored.h"

/* All sizes are KiB. */
struct jg_segment_clues {
    int64_t resident; /* the shared memory that the processes' own counters and page tables show */
    int64_t faulted, written; /* so far: together, the most that the job can have filled */
    int64_t hidden_faults;
    bool has_run, thorough;
};

struct jg_segments {
    int64_t shared;        /* in the segments that the job maps: `resident` or more */
    int64_t likely_shared; /* with what workers may have left in those that we cannot measure */
    int64_t unmapped;      /* in its other files */

    struct jg_stored stored;
    struct jg_tmpfs_finder finder;
    struct jg_shm_watch *watch; /* or NULL */
    struct jg_buffer found;
    struct jg_budget budget;
    bool in_use;        /* the job has shown signs of mapping any */
    bool has_lost_file; /* since the processes' descriptors were listed */
    bool look_pending;  /* it has run since the last look */
    int64_t looked_us, look_delay_us;
    int64_t written_at_look;
    int64_t activity_before; /* what it wrote and mapped between the last two looks */
    int64_t resident, risen; /* the latest, and the sum of its rises since the last look */
    int64_t closed_span;     /* of the anonymous segments that only root may measure */
    int64_t left_by_forks;
};

void jg_segments_open(struct jg_segments *segments, int64_t began_unix_us);
/* Whether to update though no process has run. Call it in every tick. */
bool jg_segments_have_news(struct jg_segments *segments, int64_t now_us);
void jg_segments_update(struct jg_segments *segments, struct jg_members *members,
                        const struct jg_segment_clues *clues, int64_t now_us);
void jg_segments_close(struct jg_segments *segments);

#endif
