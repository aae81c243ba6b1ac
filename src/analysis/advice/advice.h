/* Right-sizing: the memory, CPUs and time to request for each node when the job runs again. */
#pragma once

#include "analysis/outcome/outcome.h"

struct jg_digest;

enum {
    JG_MEMORY_MARGIN_PERCENT = 10,
    JG_TIME_MARGIN_PERCENT = 25,
    JG_AFTER_LIMIT_PERCENT = 50, /* more than a limit that proved too low */
};

/* The measurements behind the advice on memory. */
struct jg_memory_need {
    double bytes;           /* of one rank: the upper bound of its peak, with its swap */
    double uncertain_bytes; /* by which that bound exceeds the best estimate of the peak */
    double spike_bytes;     /* by which it exceeds the highest sample */
    double cgroup_bytes;    /* the most that samples saw in the job's own cgroup, or NAN */
    double mapped_bytes;
    double ranks; /* on the node */
    double limit_bytes;
    double used_bytes; /* the most that the job and its neighbours used of the limit */
    bool is_enforced, met_limit;
};

/* A figure is NAN if the recording gives no basis for it. */
struct jg_advice {
    double memory_bytes; /* in whole MiB */
    double cpus;
    double seconds; /* in whole minutes */
    double tasks;   /* on each node, which share the above */
    double nodes;
    double gpus;             /* NAN for a job that has none */
    double gpu_memory_bytes; /* that each of them needs */
    bool is_lower_bound;     /* the job did not get to its end */
    struct jg_memory_need need;
};

/* For a node whose ranks together need `saved_bytes` less than `need->ranks` times this rank. */
double jg_advice_for_memory(const struct jg_memory_need *need, double saved_bytes);
/* Takes the sum of several ranks' advice, and removes shared memory that it counts repeatedly. */
double jg_advice_without_duplicates(double advice_bytes, double duplicate_bytes);
double jg_advice_for_time(double wall_seconds);
struct jg_advice jg_advice_find(const struct jg_digest *digest, const struct jg_outcome *outcome);
