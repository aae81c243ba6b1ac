/* A job: one recording, or those of its ranks and workers merged. Every view draws from this.
 * analysis/job/read.h makes one. Bytes, seconds and cores; NAN where unknown.
 *
 *   job - hosts - ranks     A host has an allocation, and holds its own peak.
 *       ` steps - ranks     A step is one launch of ranks, such as one srun.
 *
 * A rank, a host, a step and the job each have their own struct jg_totals. */
#pragma once

#include "analysis/advice/advice.h"
#include "analysis/code/code.h"
#include "analysis/findings/finding.h"
#include "analysis/job/host.h"
#include "analysis/job/phases.h"
#include "analysis/summary/details.h"

struct jg_submission;

struct jg_step {
    char name[24]; /* Slurm's step id, or else the launcher's name for it; may be empty */
    struct jg_rank_set ranks;
    double started_at;
    struct jg_totals totals;
};

static inline bool jg_step_lacks_ranks(const struct jg_step *step)
{
    const struct jg_rank *first = step->ranks.ranks[0];
    return jg_allocation_has_other_ranks(&first->allocation) &&
           first->ranks > (int64_t)step->ranks.count;
}

enum jg_spread_figure {
    JG_SPREAD_WALL,
    JG_SPREAD_CPU,
    JG_SPREAD_MEMORY,
    JG_SPREADS
};

/* Of one figure over the ranks. */
struct jg_spread {
    double low, median, high;
    const struct jg_rank *highest;
};

/* A rank that the others waited for. */
struct jg_straggler {
    const struct jg_rank *rank;
    double seconds, usual_seconds;
    bool is_in_phase; /* else in all */
    char message[384];
};

/* The one that the finding `stalled` is about. See stall.h. */
struct jg_job_stall {
    double start_seconds, seconds;
    struct jg_buffer threads; /* of struct jg_stalled_thread */
    struct jg_buffer parts;
    struct jg_alert alert; /* the latest, or zeros */
    double alerted_at;     /* seconds since 1970 */
    bool was_stopped;      /* by an action of that alert, in any rank */
};

struct jg_job {
    struct jg_buffer ranks; /* of struct jg_rank, with the nested ones last */
    size_t rank_count;      /* without those, which count in no total */
    struct jg_buffer hosts; /* of struct jg_host, by name */
    size_t host_count;
    struct jg_buffer steps; /* of struct jg_step, the earliest first */

    struct jg_outcome outcome;
    struct jg_totals totals;
    struct jg_advice advice;
    const struct jg_submission *submission; /* what that covers, if it is known; borrowed */
    size_t launch_count; /* above 1 if it was made of several of the catalog's jobs */
    bool is_running;     /* in any rank */

    struct jg_limits limits;            /* of all hosts together */
    const struct jg_host *fullest_host; /* by its share of its memory limit, or else by its peak */
    struct jg_limit_use own_memory;     /* the fullest of any host's */
    struct jg_limit_use time;           /* likewise */

    struct jg_buffer gpus;   /* of struct jg_gpu_use, each GPU once */
    struct jg_buffer phases; /* of struct jg_phase */
    struct jg_phase_sums phase_sums;
    struct jg_buffer process_names; /* of struct jg_process */
    struct jg_buffer alerts;        /* of struct jg_alert */
    struct jg_buffer findings;      /* of struct jg_finding, the most costly first */
    struct jg_buffer caveats;       /* sentences on how far to trust it, each followed by a NUL */

    struct jg_code code;
    struct jg_buffer places; /* of struct jg_timed_place, the longest first */

    struct jg_spread spreads[JG_SPREADS];
    struct jg_buffer stragglers; /* of struct jg_straggler */
    struct jg_buffer missing;    /* of int64_t: the first of the ranks that left no recording */
    int64_t missing_count;
    size_t damaged_count;
    struct jg_buffer complaints; /* about recordings that cannot be read, each followed by a NUL */

    /* The rank that explains the outcome: the first to fail, else the lowest. */
    const struct jg_rank *lead;
    const struct jg_host *lead_host;
    struct jg_details details;           /* the lead's */
    const struct jg_digest *lead_digest; /* for charts */

    /* Only for making the above, which point into these. */
    struct jg_buffer notes; /* of struct jg_first_note */
    struct jg_job_stall stall;
    struct jg_digest *owned_digest;
    struct jg_buffer ranks_by_host, ranks_by_step;
};
