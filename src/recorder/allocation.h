/* Writes the job's allocation into the recording: at the start, and again once squeue has given the
 * time limit. Not thread-safe. */
#pragma once

#include "collect/allocation/squeue.h"
#include "recorder/notes.h"
#include "recorder/plan.h"

/* Zero it, and set the first three. */
struct jg_allocation_log {
    struct jg_plan *plan;
    struct jg_writer *writer;
    struct jg_notes *notes;

    struct jg_squeue squeue;
};

/* Fills in the plan's `resources`. */
void jg_allocation_log_open(struct jg_allocation_log *log);
/* Call with each sample once the job runs, so that it never waits for Slurm. */
void jg_allocation_log_update(struct jg_allocation_log *log, bool is_last);
void jg_allocation_log_close(struct jg_allocation_log *log);
