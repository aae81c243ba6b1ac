/* Shared memory that the job still maps, but whose pages no process of it has touched: a worker
 * fills a segment for its parent and leaves. No process's counters show those pages, and only root
 * may ask about the segment. So they are taken from the growth of the machine's shared memory, as
 * far as the job's mappings have room for it and its page faults can have made it. */
#ifndef JG_COLLECT_TREE_SEGMENTS_H
#define JG_COLLECT_TREE_SEGMENTS_H

#include "base/budget.h"
#include "collect/tree/members.h"

/* All sizes are KiB. */
struct jg_segments {
    int meminfo_fd;
    int64_t least_on_machine;
    bool in_use;
    int64_t span; /* of the job's shared mappings, at the latest look */
    int64_t grown_at_look;
    int64_t next_look_us;
    int64_t look_delay_us;
};

struct jg_segment_clues {
    int64_t resident; /* what the processes' own counters and page tables show */
    int64_t touched;  /* the most that the job can have made */
    int64_t hidden_faults;
};

void jg_segments_open(struct jg_segments *segments, struct jg_members *members);
/* Returns the job's shared memory: `resident` or more. */
int64_t jg_segments_update(struct jg_segments *segments, struct jg_members *members,
                           const struct jg_segment_clues *clues, struct jg_budget *budget,
                           int64_t now_us);
void jg_segments_close(struct jg_segments *segments);

#endif
