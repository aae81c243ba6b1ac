/* One call of a phase of `jobgauge mark`, and which processes' figures it gets.
 *
 * Those are the processes of the shell that began it. But that shell may be only a helper, which
 * ends at once and leaves the work to its parent. So a call is measured in both ways, and how it
 * ends decides. */
#pragma once

#include "recorder/marks/lineage.h"
#include "recorder/marks/scopes.h"

/* What a scope has used since the call began. */
struct jg_call_meter {
    struct jg_marked_scope *scope;
    int64_t cpu_ns, cpu_at_start_ns, kib_at_start, faults_at_start, doubted_at_start_us;
    int64_t peak_kib, most_kib; /* the second with what may not be the scope's */
    int64_t spike_kib;          /* inferred, and waiting for its verdict */
    int64_t gpu_kib;
    bool has_gpu_reading, has_jobs_gpus;
    bool had_company;
    bool was_crowded; /* the scope is a parallel make, and ran several recipes at once */
};

struct jg_call {
    struct jg_span_row span; /* whose thread is the shell's pid */
    struct jg_lineage lineage;
    int64_t read_ns;              /* the time of the sample that came with its begin */
    int64_t serial, outer_serial; /* from 1; the second of the call that it is inside, or 0 */
    int index;                    /* in the table */
    int place;                    /* in the table's list of open calls, or -1 */
    bool is_repeat;               /* inside a call of the same name */
    bool has_neighbour;           /* a call of an unrelated shell was open at the same time */
    bool has_working_neighbour;   /* and that shell was no helper */
    bool is_known_to_work;
    bool was_ended_by_its_shell;
    bool has_unsure_end; /* a neighbour's end may have closed it */

    struct jg_call_meter own, wide; /* of its shell, and of the nearest ancestor that is left */
    int wide_place;                 /* of that ancestor in the lineage */
};

/* Any may be unknown. */
struct jg_call_figures {
    int64_t cpu_ns, peak_kib, added_kib, gpu_kib;
    bool lacks_gpus; /* as against a job without any */
};

/* Call before the scopes are read, with `span` and `lineage` set. */
void jg_call_find_scopes(struct jg_call *call, struct jg_scopes *scopes);
/* Call after that, once. */
void jg_call_begin(struct jg_call *call);
/* Call these two in each later tick. */
void jg_call_take_spikes(struct jg_call *call);
void jg_call_follow(struct jg_call *call, struct jg_scopes *scopes, const struct jg_tick *tick);
/* Call in each tick that leaves it open. */
void jg_call_stay_open(struct jg_call *call, bool is_last_reading);
void jg_call_end(struct jg_call *call, const struct jg_lineage *closer, int64_t end_ns);
/* Lets go of its scopes. */
void jg_call_release(struct jg_call *call);

struct jg_call_figures jg_call_figures(const struct jg_call *call);
/* Whether its shell has ended and was no step with neighbours, so that the phase goes on above. */
bool jg_call_is_handed_on(const struct jg_call *call);
/* Whether anything else is known to have run beside it. */
bool jg_call_is_concurrent(const struct jg_call *call);
/* Whether that process is, or has just been, among those that it measures. */
bool jg_call_covers(const struct jg_call *call, pid_t pid);

static inline const struct jg_ancestor *jg_call_shell(const struct jg_call *call)
{
    return &call->lineage.of[1];
}
