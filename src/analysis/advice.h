/* What to request next time, for each node. */
#ifndef JG_ANALYSIS_ADVICE_H
#define JG_ANALYSIS_ADVICE_H

#include "analysis/outcome.h"

enum {
    JG_MEMORY_MARGIN_PERCENT = 10,
    JG_TIME_MARGIN_PERCENT = 25,
    JG_AFTER_LIMIT_PERCENT = 50, /* more than a limit that proved too low */
};

/* NAN where there is nothing to go by. */
struct jg_advice {
    double memory_bytes; /* in whole MiB */
    double cpus;
    double seconds;      /* in whole minutes */
    double tasks;        /* Slurm's on this node, which share the above */
    bool is_lower_bound; /* the job did not get to its end */
};

double jg_advice_for_time(double wall_seconds);
struct jg_advice jg_advice_find(const struct jg_digest *digest, const struct jg_outcome *outcome);

#endif
