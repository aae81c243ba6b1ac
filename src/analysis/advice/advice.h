/* What to request when a job runs again, and the margins and rounding that lead there from its
 * needs. analysis/job/advise.h works it out. */
#pragma once

#include "recording/allocation.h"

enum {
    JG_MEMORY_MARGIN_PERCENT = 10,
    JG_TIME_MARGIN_PERCENT = 25,
    JG_AFTER_LIMIT_PERCENT = 50, /* more than a limit that proved too low */
};

/* A job whose neighbours took more than this share of a limit did not exhaust the limit itself. */
#define JG_CROWDED_SHARE 0.5

/* Why a job has no advice. */
enum jg_withheld {
    JG_NOT_WITHHELD,
    JG_WITHHELD_YOUNG,
    JG_WITHHELD_STALLED,
    JG_WITHHELD_ELSEWHERE,
};

/* For each node, which is the node that needs most. A figure is NAN if the recordings give no basis
 * for it. */
struct jg_advice {
    double memory_bytes;       /* in whole MiB */
    double plain_memory_bytes; /* the same without room to keep mapped files cached */
    double cpus;
    double seconds; /* in whole minutes */
    double tasks;   /* on each node, which share the above */
    double nodes;
    double gpus;             /* NAN for a job that has none; never 0 */
    double gpu_memory_bytes; /* that each of them needs */

    /* For requests by task or by CPU. Each step gets only its own tasks' share of those. */
    double task_cpus, task_bytes;
    /* Slurm may count more CPUs for memory than were requested. These hold while task_cpus stays.
     */
    double memory_cpus, cpu_bytes;
    bool borrows_cpus; /* a step relies on CPUs that were not requested for its own tasks */

    /* What the figures rest on. */
    double used_nodes, given_gpus, used_gpus;
    double run_seconds;
    double earlier_bytes; /* an untracked command of the script held this, more than any other */
    double srun_bytes;    /* the --mem of the script's srun commands, where they have their own */
    bool is_lower_bound;
    bool keeps_time; /* it ended early, and its time limit is unknown: the user's should stay */
    bool met_limit;  /* was killed at its limit on memory or time, or thrashed */
    enum jg_withheld withheld;
};

enum {
    JG_ADVICE_FIGURES = 18
};
double *jg_advice_figure(const struct jg_advice *advice, size_t index);

/* With every figure unknown. */
struct jg_advice jg_advice_unknown(void);
/* Raises `all` to cover `other` too. */
void jg_advice_cover(struct jg_advice *all, const struct jg_advice *other);

static inline double jg_with_margin(double value, int percent)
{
    return value * (100 + percent) / 100;
}

/* To a multiple of `step`. NAN for a value below 0 or beyond all reason. */
double jg_round_up(double value, double step);
/* To a figure that people would type: 1,100 MiB gives 1,120 MiB. */
double jg_round_up_bytes(double bytes);
double jg_round_up_time(double seconds);
