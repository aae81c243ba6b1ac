/* What one recording shows that its command needs: the measurements behind the advice, without
 * margins. NAN where unknown. */
#pragma once

#include "analysis/outcome/outcome.h"

struct jg_digest;

struct jg_need {
    double bytes;           /* the upper bound of its peak, with its swap */
    double uncertain_bytes; /* by which that bound exceeds the best estimate of the peak */
    double spike_bytes;     /* by which it exceeds the highest sample */
    double mapped_bytes;
    double cgroup_bytes; /* the most that samples saw in the job's own cgroup */
    double beside_bytes; /* what that cgroup held already: the script's shell, srun, mpirun */
    double used_bytes;   /* the most that the job and its neighbours used of the limit */
    bool met_memory_limit;

    double cores;       /* that it kept busy or waited for; at least 1 once rounded up */
    double quota_cores; /* a quota that it used up, or NAN */

    bool is_lower_bound;     /* it did not get to its end */
    bool is_elsewhere;       /* work that it started ran outside its process tree */
    bool is_partly_recorded; /* and only some of that has recordings of its own */
    double hung_seconds;     /* at its end; 0 if it did not hang */
    bool is_stalled;         /* it runs, and has done nothing for a while */
};

/* The limits that the findings say held the command back. */
struct jg_held_back {
    bool by_memory, by_quota;
};

struct jg_need jg_need_find(const struct jg_digest *digest, const struct jg_outcome *outcome,
                            struct jg_held_back held_back);
