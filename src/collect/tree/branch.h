/* A branch of the job: one process and its descendants, also once they are orphans. It tells what
 * they use, apart from the rest of the job. Not thread-safe. */
#pragma once

#include "collect/tree/accounting.h"
#include "collect/tree/branch_memory.h"
#include "collect/tree/tree.h"

/* Of a process, with the children that it has waited for. */
struct jg_branch_usage {
    int64_t cpu_us, faults, written_kib;
};

/* Zero it, and set `root`. */
struct jg_branch {
    struct jg_process_id root;

    /* As of the latest reading: */
    bool was_seen, is_alive; /* the root */
    bool has_worked;         /* more than a script that only marks would */
    bool has_company;        /* the job has other work too; the root's ancestors are none */
    int64_t child_count;     /* the root's live children that two readings have seen */
    struct jg_branch_usage total;
    int64_t doubted_cpu_us; /* of orphans that may be another branch's */
    struct jg_branch_memory memory;

    struct jg_buffer processes, processes_before;
    struct jg_branch_usage attached; /* of the root and those that still hang from it */
    struct jg_branch_usage departed; /* of orphans that have ended */
    struct jg_branch_usage reported, job_total;
    int64_t readings;
    int64_t ends[2], ended_at[2]; /* outside and inside: see `take_ends` */
};

/* Call after each reading of the tree. */
void jg_branch_read(struct jg_branch *branch, struct jg_tree *tree);
/* Takes what the root was seen to have used, since it may end before the next reading. */
void jg_branch_report(struct jg_branch *branch, struct jg_branch_usage root);
/* The branch's total at the moment when `witness`, its root or a child of that, saw `root`. */
struct jg_branch_usage jg_branch_usage_at(const struct jg_branch *branch,
                                          struct jg_branch_usage root,
                                          struct jg_process_id witness);
/* At the latest reading, or the one before. */
bool jg_branch_has(const struct jg_branch *branch, pid_t pid);
void jg_branch_free(struct jg_branch *branch);
