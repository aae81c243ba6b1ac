/* What to request next time, for each node. */
#ifndef JG_ANALYSIS_ADVICE_ADVICE_H
#define JG_ANALYSIS_ADVICE_ADVICE_H

#include "analysis/outcome/outcome.h"

struct jg_digest;

enum {
    JG_MEMORY_MARGIN_PERCENT = 10,
    JG_TIME_MARGIN_PERCENT = 25,
    JG_AFTER_LIMIT_PERCENT = 50, /* more than a limit that proved too low */
};

/* What the advice on memory rests on. */
struct jg_memory_need {
    double bytes;       /* of one rank by the upper bound of its peak, with its swap */
    double doubt_bytes; /* the part of that which is above the best figure */
    double spike_bytes; /* the part that no sample saw, and so no sample of its group */
    double group_bytes; /* the most that samples saw in the job's own cgroup, or NAN */
    double mapped_bytes;
    double ranks; /* on the node */
    double limit_bytes;
    double used_bytes; /* of the limit at most, by anybody */
    bool is_enforced, met_limit;
};

/* NAN where there is nothing to go by. */
struct jg_advice {
    double memory_bytes; /* in whole MiB */
    double cpus;
    double seconds;      /* in whole minutes */
    double tasks;        /* Slurm's on this node, which share the above */
    bool is_lower_bound; /* the job did not get to its end */
    struct jg_memory_need need;
};

/* For a node whose ranks need `saved_bytes` less than so many of this one would. */
double jg_advice_for_memory(const struct jg_memory_need *need, double saved_bytes);
/* The sum of several ranks' advice, without the `twice_bytes` that they count more than once. */
double jg_advice_less(double advice_bytes, double twice_bytes);
double jg_advice_for_time(double wall_seconds);
struct jg_advice jg_advice_find(const struct jg_digest *digest, const struct jg_outcome *outcome);

#endif
