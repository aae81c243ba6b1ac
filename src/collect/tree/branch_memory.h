/* The memory of a branch of the job: its share of what the estimator has counted. Sizes are KiB. */
#pragma once

#include "collect/tree/members.h"

struct jg_memory_meter;

/* One process at the previous reading. */
struct jg_process_size {
    int64_t kib, peak_kib;
};

/* Zeroed at the start. */
struct jg_branch_memory {
    int64_t kib;
    int64_t top_kib;    /* that high-water marks show for the latest gap, or 0 */
    int64_t unsure_kib; /* what may be its own besides */
    int64_t files_kib;  /* mapped, which is no part of the others */
    bool was_alone;     /* nothing else of the job can have taken memory in that gap */

    int64_t shared_kib, job_shared_kib, job_stored_kib, job_kib;
    int64_t least_stored_kib, most_stored_kib; /* in files in memory that nobody maps */
    int64_t unspent_kib, others_unspent_kib;   /* writes that no such file has shown yet */
};

/* The time from one reading of a branch to the next. Set the first six. */
struct jg_branch_gap {
    bool is_first, others_are_quiet, has_company;
    int64_t written_kib, others_written_kib;
    int64_t doubted_kib;

    int64_t private_kib, mapped_kib, most_mapped_kib, files_kib;
    int64_t over_now_kib, top_by_before_kib; /* of the highest spike of a process */
};

/* Call for each process of the branch. */
void jg_branch_gap_add(struct jg_branch_gap *gap, const struct jg_branch_memory *memory,
                       const struct jg_memory_meter *meter, const struct jg_member *member,
                       struct jg_process_size *size);
/* Then call this, while those members and no others have a place in the branch. */
void jg_branch_memory_take(struct jg_branch_memory *memory, const struct jg_branch_gap *gap,
                           const struct jg_memory_meter *meter, const struct jg_members *members);
