/* Notices OOM kills, from the cgroup's count or the machine's, and finds the likely victim. */
#pragma once

#include "collect/allocation/allocation.h"
#include "collect/tree/tree.h"

struct jg_kills {
    int own_fd;  /* the count of the job's own cgroup, or of the machine */
    int wide_fd; /* that of all the scheduler's job, if it is another */
    bool is_machine;
    int64_t own_count, wide_count;
    int64_t read_us;
    int64_t total;         /* since we began; JG_UNKNOWN if the kernel does not count */
    struct jg_kill before; /* the sizes in the previous tick */
    struct jg_buffer text;
    int series, used, limit, tree_used;
};

void jg_kills_open(struct jg_kills *kills, const struct jg_resources *resources,
                   struct jg_frame *frame);
/* Call once a tick, after the collectors. Returns whether there was a kill, and describes it. */
bool jg_kills_check(struct jg_kills *kills, struct jg_tree *tree, struct jg_frame *frame,
                    bool thorough, struct jg_kill *kill);
void jg_kills_close(struct jg_kills *kills);
