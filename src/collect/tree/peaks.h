/* The job's peak memory, with the spikes that fall between samples.
 *
 * The kernel keeps each process's highest resident size: in /proc while it lives, and afterwards
 * only as the largest among all the processes that its parent waited for. A spike is added to what
 * the rest of the job held at both of the samples around it. All sizes are KiB. */
#ifndef JG_COLLECT_TREE_PEAKS_H
#define JG_COLLECT_TREE_PEAKS_H

#include "collect/tree/members.h"

/* A process that may have reached a size which we learn of only later. */
struct jg_suspect {
    int64_t reach;         /* the resident size that its last page faults allow for */
    int64_t others;        /* what the rest of the job held */
    struct jg_memory last; /* its latest reading */
    int64_t in_common;     /* in its resident size, and counted in `others` already */
    pid_t pid;
    double file_share;
};

/* A child whose size is known only from its page faults. */
struct jg_brief {
    int64_t others;
    int64_t size;
    int64_t together; /* with those that ended in the same tick */
};

struct jg_peaks {
    int64_t peak;
    int64_t possible_peak;
    int64_t largest_process;
    int64_t main_peak;

    int64_t largest_resident; /* that is accounted for */
    int64_t shared_before;
    int64_t total_before, growth_before;
    int64_t likely_total_before;
    struct jg_suspect seen;     /* the likeliest of those that were sampled before they ended */
    struct jg_suspect heaviest; /* of those, the largest at its last reading */
    struct jg_suspect unseen;   /* and of those that never were */
    struct jg_brief brief;      /* the one that took the job highest */
    bool started;
};

struct jg_peak_inputs {
    int64_t total;
    int64_t shared;
    int64_t likely_copies;
    int64_t hidden_faults;
    int64_t unseen_ids; /* issued on the host in this tick, and ended before we looked */
    bool copier_ended;  /* before its copies could be checked */
};

/* Call once a tick, after the charges are set and before the members that are gone are swept. */
void jg_peaks_update(struct jg_peaks *peaks, struct jg_members *members,
                     const struct jg_peak_inputs *inputs);
/* Counts the brief child. Faults can exceed a size, so this needs the largest of any process. */
void jg_peaks_take_brief(struct jg_peaks *peaks, int64_t largest_resident);
/* Takes the largest resident size among the reaped. If that is news, returns the peak of the
 * process that it most likely was and sets `pid`, which is 0 if we never saw it. Otherwise 0. */
int64_t jg_peaks_take_reaped(struct jg_peaks *peaks, int64_t largest_resident, pid_t *pid);

#endif
