/* Finds what the job was given, and records it: at the start, and again once Slurm has named the
 * time limit. Not thread-safe. */
#ifndef JG_RECORDER_GRANT_H
#define JG_RECORDER_GRANT_H

#include "collect/allocation/squeue.h"
#include "recorder/notes.h"
#include "recorder/plan.h"

/* Zero it, and set the first three. */
struct jg_grant {
    struct jg_plan *plan;
    struct jg_writer *writer;
    struct jg_notes *notes;

    struct jg_squeue squeue;
};

/* Fills in the plan's `setting`. */
void jg_grant_open(struct jg_grant *grant);
/* Call with each sample once the job runs, so that it never waits for Slurm. */
void jg_grant_follow(struct jg_grant *grant, bool is_last);
void jg_grant_close(struct jg_grant *grant);

#endif
