/* The pages of files on disk that the job has resident, each once. They are no part of its memory,
 * so a rough figure will do. */
#pragma once

#include "base/budget.h"
#include "collect/tree/members.h"

/* Zeroed, it is ready. */
struct jg_mapped_files {
    int64_t total_kib;
    bool is_look_due;
    int64_t seen_kib;  /* what the last look found */
    int64_t doubt_kib; /* how far the processes' own figures have moved since */
};

/* Takes the processes' counters. The total lies between the largest and their sum. */
void jg_mapped_files_update(struct jg_mapped_files *files, const struct jg_members *members);
void jg_mapped_files_look(struct jg_mapped_files *files, const struct jg_members *members);
