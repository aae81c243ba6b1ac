/* Receives the job's marks: phases, gauges, allocator figures and exceptions. Not thread-safe. */
#pragma once

#include "recorder/marks/allocators.h"
#include "recorder/marks/gauges.h"
#include "recorder/marks/quick_probes.h"
#include "recorder/marks/shell.h"
#include "recorder/plan.h"
#include "recorder/stacks/stacks.h"

/* Zero it, and set the first six. */
struct jg_marks {
    const struct jg_plan *plan;
    struct jg_tree *tree;     /* or NULL */
    struct jg_stacks *stacks; /* or NULL */
    struct jg_frame *frame;
    struct jg_writer *writer;
    int64_t started_us;

    struct jg_inbox inbox;
    bool is_last_reading, job_has_ended; /* set them before the last reading */
    bool is_used, has_unread, wants_sample;
    bool wants_probe;           /* at once, after listening */
    struct jg_buffer processes; /* of struct jg_marks_process, the oldest first */
    struct jg_tick tick;
    struct jg_spikes spikes;
    struct jg_quick_probes probes;
    int memory, peak, cpu, faults, files;
    struct jg_budget failure_bytes, event_bytes;
    struct jg_phase_table table;
    struct jg_shell shell;
    struct jg_own_gauges gauges;
    struct jg_allocators allocators;
};

void jg_marks_open(struct jg_marks *marks);
/* Call when `inbox.fd` can be read. Returns whether a sample should follow at once. */
bool jg_marks_receive(struct jg_marks *marks);
/* Call before the collectors. `thorough` looks for messages even if none has been announced. */
void jg_marks_prepare(struct jg_marks *marks, bool thorough);
/* Call after them. */
void jg_marks_read(struct jg_marks *marks);
/* Notes the phases of scripts that a process died in. Its pid may be unknown. */
void jg_marks_take_death(struct jg_marks *marks, int64_t pid);
/* Call when a sample was written. `whole` leaves nothing for later. */
void jg_marks_write(struct jg_marks *marks, bool whole);
/* A number that rises with every phase and gauge. */
static inline int64_t jg_marks_count(const struct jg_marks *marks)
{
    return marks->table.changes + marks->gauges.settings;
}

void jg_marks_close(struct jg_marks *marks);
