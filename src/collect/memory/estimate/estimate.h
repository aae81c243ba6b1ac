/* Turns readings into the job's memory and its peak. It reads nothing and knows no clock, so the
 * same readings always give the same figures. docs/numbers.md explains the method.
 *
 * Each reading of the job is taken in two calls. The first takes the counters and says which of the
 * costlier readings would help; the second takes those that could be afforded. */
#ifndef JG_COLLECT_MEMORY_ESTIMATE_ESTIMATE_H
#define JG_COLLECT_MEMORY_ESTIMATE_ESTIMATE_H

#include "collect/memory/estimate/departed.h"
#include "collect/memory/estimate/families.h"
#include "collect/memory/estimate/group.h"
#include "collect/memory/estimate/lazy.h"
#include "collect/memory/estimate/shared.h"
#include "recording/records.h"

/* In KiB. The true peak is between the highest `level` and `possible_peak`. */
struct jg_memory_figures {
    int64_t level;
    struct jg_parts parts; /* of that; the rest is private */
    int64_t peak, possible_peak;
    enum jg_peak_source source;
    struct jg_parts peak_parts;
    int64_t largest_process, main_peak;
    int64_t swap, copied;
    /* A process that had ended, and whose peak has turned out to be higher. */
    int64_t corrected_pid, corrected_peak;
};

enum jg_urgency_of_look {
    JG_NOT_NEEDED,
    JG_USEFUL,
    JG_NEEDED,   /* the level is notably in doubt */
    JG_DECISIVE, /* and may be a new peak that has stopped moving */
};

struct jg_needs {
    enum jg_urgency_of_look forks, objects;
    int64_t tolerance; /* a family whose doubt is smaller needs no look */
    int64_t moved;     /* how far memory may have moved in this gap */
};

/* What one kind of look has yet to settle. */
struct jg_open_doubt {
    int64_t top;      /* the highest bound on the job since it arose, leaving it out */
    int64_t top_with; /* the same, with all of it as it stood then */
    int64_t looked_us;
    int64_t doubted, revealed; /* over all looks so far */
};

/* What the counters say of the latest gap, summed over processes. */
struct jg_gap {
    int64_t gain, spikes, falls, beyond, filled, written, system_us;
    int64_t hidden; /* the most that processes took after their last reading */
    int64_t lost_copies, fork_doubt_before;
    int64_t likely; /* above the level before it */
    int64_t anonymous_unlooked, objects_before;
    bool forks_settled, objects_settled;
};

/* Zeroed, it is ready. */
struct jg_estimate {
    struct jg_memory_figures figures;
    struct jg_buffer processes; /* of struct jg_process */
    struct jg_buffer families;  /* of struct jg_family */
    struct jg_fault_costs costs;
    struct jg_shared shared;
    struct jg_group group;
    struct jg_departed departed;
    struct jg_gap gap;
    struct jg_open_doubt forks, objects;
    struct jg_family_totals anonymous; /* before any look of this reading */
    struct jg_guess level;             /* with what cannot be measured */
    int64_t object_hint;               /* what suggests objects that no look has found yet */
    struct jg_lazy_totals lazy;
    int64_t read_peak, ceiling, fork_faults;
    bool has_started, has_objects, objects_grew;
};

struct jg_needs jg_estimate_take_counters(struct jg_estimate *estimate,
                                          const struct jg_counters *counters);
void jg_estimate_take_looks(struct jg_estimate *estimate, const struct jg_counters *counters,
 const struct jg_evidence *evidence);
void jg_estimate_take_evidence(struct jg_estimate *estimate, const struct jg_counters *counters,
                               const struct jg_evidence *evidence);
/* Whether smaps_rollup would tell something of this process. */
bool jg_estimate_wants_rollup(const struct jg_estimate *estimate, const struct jg_process *process,
                              int64_t now_us);
/* The shared memory and hugetlb pages that a process maps, each once. */
int64_t jg_estimate_shared_in(const struct jg_estimate *estimate,
                              const struct jg_process_reading *process);
/* Whether a look would help even if no process runs. */
bool jg_estimate_has_doubts(const struct jg_estimate *estimate);
/* Gives up on the looks that are outstanding, at the job's end. */
void jg_estimate_conclude(struct jg_estimate *estimate);
void jg_estimate_free(struct jg_estimate *estimate);

#endif
