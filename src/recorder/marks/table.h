/* The job's phases by name, summed over its processes, and written to the recording. */
#pragma once

#include "base/budget.h"
#include "recorder/marks/spikes.h"
#include "recording/phases.h"
#include "recording/writer.h"

/* What the sampler knows of the latest tick. Times count from the start of the recording. */
struct jg_tick {
    int64_t origin_ns; /* that start, on the monotonic clock */
    int64_t from_ns, to_ns;
    int64_t cpu_ns;
    int64_t kib, kib_before, peak_kib;
    bool peak_rose, job_has_ended, is_last;
    int64_t faults, faulted_kib;         /* the job's so far, and those of this tick as pages */
    int64_t files_kib, files_kib_before; /* mapped */
    struct jg_spike spike;
    int64_t gpu_kib, gpu_kib_before; /* over all the job's GPUs */
    int64_t gpu_from_ns, gpu_to_ns;  /* when that was read, which is on a thread of its own */
    int64_t gpu_fell_ns, gpu_kib_before_fall; /* of the latest fall */
};

/* Call with each new tick, whose `gpu_kib` is set. */
void jg_tick_follow_gpu(struct jg_tick *tick, const struct jg_tick *before);
/* Likewise, once its sizes and faults are set. */
void jg_tick_find_spike(struct jg_tick *tick, struct jg_spikes *spikes);
/* What a call held on the GPUs if it has just died. The driver frees that before the process is
 * seen to end. */
int64_t jg_tick_gpu_kib_at_death(const struct jg_tick *tick, int64_t start_ns);

/* What a call of `jobgauge mark` may be unable to tell from its neighbours'. */
enum jg_unknown_figure {
    JG_UNKNOWN_CPU = 1,
    JG_UNKNOWN_MEMORY = 2,
    JG_UNKNOWN_GPU = 4,
    JG_UNKNOWN_TIME = 8,
};

struct jg_phase {
    struct jg_phase_row row;                       /* of the calls that have ended */
    int64_t open_count, open_wall_ns, open_cpu_ns; /* of the others, found anew in each tick */
    int64_t open_peak_kib, open_gpu_kib;           /* likewise, of a script's */
    unsigned unknown, open_unknown;                /* bits of enum jg_unknown_figure */
    int64_t unseen_ns, open_unseen_ns; /* how far a script's samples lay from their marks */
    int64_t spike_kib;                 /* inferred in an open call, and waiting for its verdict */
    int64_t huge_top_kib;              /* the same, if of huge pages and of the latest tick */
    int64_t files_at_start_kib, most_files_kib; /* since a call last ended; 0 before a reading */
    bool churns; /* its page faults have proved to say too much of its peak */
    bool is_unwritten;
};

/* Zero it, and set the two budgets. */
struct jg_phase_table {
    struct jg_buffer phases;              /* of struct jg_phase */
    struct jg_buffer open, abandoned;     /* of struct jg_span_row */
    struct jg_buffer open_written, spans; /* payloads */
    int64_t dropped_spans, lost_phases;
    int64_t changes; /* rises whenever a phase is seen to begin or end */
    struct jg_budget span_bytes, row_bytes;
    int64_t rows_due_us;
    struct jg_buffer payload;
};

/* The index of a name. It is that of the empty name once the table is full. */
int jg_phase_table_find(struct jg_phase_table *table, const char *given, int parent);
/* For a change to it. Valid until the next phase is added. */
struct jg_phase *jg_phase_table_change(struct jg_phase_table *table, int index);
void jg_phase_raise_peaks(struct jg_phase *phase, int64_t kib, int64_t gpu_kib);

void jg_phase_table_begin_tick(struct jg_phase_table *table);
/* Raises the peaks to the spikes that wait, or drops those. */
void jg_phase_table_settle_spikes(struct jg_phase_table *table, enum jg_spike_verdict verdict);
/* The lowest peak of the phases that are open; unknown if none is. */
int64_t jg_phase_table_lowest_open_kib(const struct jg_phase_table *table);
/* Lists a call that is open, or was when its process ended. Returns its place, or -1. */
int jg_phase_table_add_open(struct jg_phase_table *table, const struct jg_span_row *span);
/* Says that the calls listed from this place on have ended with their process. */
void jg_phase_table_abandon(struct jg_phase_table *table, size_t first, int64_t end_ns);
/* Keeps a script's call that a process died in. Its parent is the distance back to that, or 0. */
void jg_phase_table_add_death(struct jg_phase_table *table, const struct jg_span_row *span);
/* Adds a call that has ended to the timeline, if the recording can bear it. */
void jg_phase_table_add_span(struct jg_phase_table *table, const struct jg_span_row *span);
/* Call with each sample that is written. `whole` leaves nothing for later. */
void jg_phase_table_write(struct jg_phase_table *table, struct jg_writer *writer, int64_t now_us,
                          bool whole);
void jg_phase_table_free(struct jg_phase_table *table);
