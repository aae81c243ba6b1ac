/* Attributes to each phase its share of a tick's CPU time and memory. A process measures itself,
 * but only samples see its children and the rest of the job. */
#pragma once

#include "recorder/marks/process.h"
#include "recorder/marks/table.h"

struct jg_shares {
    const struct jg_marks_process *process;
    const struct jg_tick *tick;
    int64_t reaped_ns;      /* the CPU time of the children that it waited for in this tick */
    int64_t all_reaped_ns;  /* and ever */
    int64_t high_water_kib; /* the process's own */
};

/* The calls of one name that ended in this tick, or one that is open. */
struct jg_call_usage {
    int64_t wall_ns;
    int64_t until_ns;
    int64_t reaped_ns;
    int64_t own_kib; /* the process's peak */
};

/* Of the CPU time of the process's descendants. */
int64_t jg_share_of_cpu(const struct jg_shares *shares, const struct jg_call_usage *usage);
/* The job's peak meanwhile. */
int64_t jg_share_of_memory(const struct jg_shares *shares, const struct jg_call_usage *usage);
/* The process's own figure comes from its high-water mark, which has mapped files too. Returns
 * less if the phase was seen to map files that are gone. Call it once when calls have ended. */
int64_t jg_own_peak_without_files(const struct jg_shares *shares, struct jg_phase *phase,
                                  int64_t own_kib);
/* Raises a phase's peak by the page faults of a call that ended in this tick, unless they were
 * churn. `reach_kib` is the span's. */
void jg_share_spike(const struct jg_shares *shares, struct jg_phase *phase,
                    const struct jg_span_row *call, int64_t reach_kib);
