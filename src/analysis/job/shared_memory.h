/* Adds up the memory of the ranks on one host. A shared object (a segment, or a file in memory)
 * that several ranks map is in the figures of each, and counts once in the host's. */
#pragma once

#include "analysis/job/rank.h"

struct jg_joint_memory {
    double peak_bytes, possible_bytes, mean_bytes, shared_bytes;
    struct jg_peak_parts parts;
    double possible_duplicate_bytes; /* what the ranks' upper bounds count more than once */
    double most_duplicate_bytes;     /* the most that the ranks' samples can count more than once */
};

/* For ranks that may have run at the same time. Also raises each rank's `duplicate_bytes` to its
 * share of the memory that is counted more than once. */
struct jg_joint_memory jg_joint_memory_find(struct jg_rank *const *ranks, size_t count);
