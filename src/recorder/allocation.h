/* Writes the job's allocation into the recording: at the start, and again once squeue has given the
 * time limit or a suspension has moved it. Also writes why Slurm ends the job. Not thread-safe. */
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
    struct jg_squeue why;
    int64_t asked_why_us; /* in the recording's time */
    int64_t postponed_us, unwritten_us;
};

/* Fills in the plan's `resources`. */
void jg_allocation_log_open(struct jg_allocation_log *log);
/* Call with each sample once the job runs, so that it never waits for Slurm. */
void jg_allocation_log_update(struct jg_allocation_log *log, bool is_last);
/* Moves the deadline. */
void jg_allocation_log_postpone(struct jg_allocation_log *log, int64_t by_us);
/* Call when the job has been sent a signal from outside. */
void jg_allocation_log_take_signal(struct jg_allocation_log *log, const struct jg_signal *signal);
/* Whether Slurm has yet to say why it ends the job. The second waits for that, briefly. */
bool jg_allocation_log_is_asking(const struct jg_allocation_log *log);
void jg_allocation_log_await_answer(struct jg_allocation_log *log);
void jg_allocation_log_write_stop(const struct jg_allocation_log *log, int64_t time_us,
                                  enum jg_stop_reason reason);
void jg_allocation_log_close(struct jg_allocation_log *log);
