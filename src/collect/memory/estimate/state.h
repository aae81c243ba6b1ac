/* The memory estimator's state, which all files of this folder work on. Sizes are KiB.
 *
 * A gap is the time between two readings. A look is a costlier reading: of the page tables of
 * forks, or of the job's shared objects. A doubt is memory that the counters suggest, and that no
 * look has yet confirmed or ruled out. A process's charge is the anonymous memory counted for it.
 */
#pragma once

#include "collect/memory/estimate/exited.h"
#include "collect/memory/estimate/families.h"
#include "collect/memory/estimate/group.h"
#include "collect/memory/estimate/lazy.h"
#include "recording/records.h"

/* The true peak lies between `highest_level` and `possible_peak`. */
struct jg_memory_figures {
    int64_t level;
    struct jg_parts parts; /* of that; the rest is private */
    int64_t highest_level, peak, possible_peak;
    enum jg_peak_source source;
    struct jg_parts peak_parts;
    int64_t largest_process, main_peak;
    int64_t swap, copied;
    int64_t rewritten; /* of `level`, what its cgroup still takes for lazily freed */
    /* A process that has ended, and whose peak has just turned out to be higher. */
    int64_t corrected_pid, corrected_peak;
};

/* What the counters say of the latest gap, over all processes. See struct jg_step. */
struct jg_gap {
    int64_t gain, beyond, in_brief_mappings;
    int64_t oversize, ended;  /* the second counts processes */
    int64_t spikes;           /* the part of `gain` that was gone again at the reading */
    int64_t falls;            /* in anonymous memory, and by processes that ended */
    int64_t mapped;           /* the rise in resident shared memory */
    int64_t unmapped;         /* and its fall */
    int64_t hidden;           /* the most that processes took after their last reading */
    int64_t filled;           /* the most that page faults can have put into objects */
    int64_t written;          /* and writes */
    int64_t unread;           /* of that, what the job has not read, as it would from a pipe */
    int64_t system_us;        /* that no page faults, reads or writes explain */
    int64_t could_take;       /* the most that the kernel can have given it in its system time */
    int64_t likely_rise;      /* above the level before it; may be negative */
    int64_t dropped_by_forks; /* the anonymous memory that families have let go of */
    bool hugetlb_has_moved;
    bool has_vanished; /* a process has, while it ran, and without a last reading */
    bool forks_have_settled, objects_have_settled;
    /* As the gap began: */
    int64_t fork_doubt, objects, unsure_objects, unfound;
    /* How far looks and rollups have raised the private memory since the counters were taken. */
    int64_t revealed;
};

struct jg_previous_gap {
    int64_t to_us, unread, top_with_unread;
    int64_t top, falls, gone, counting_us, duration_us;
    bool awaits_faults;
};

/* What one kind of look, at forks or at objects, has yet to settle. */
struct jg_doubt {
    int64_t suggested;   /* by the counters, since the last look */
    int64_t top_without; /* the highest bound on the job since then, without it */
    int64_t top_with;    /* the same, with as much of it as there was at each moment */
    int64_t looked_us, revealed_us;
    double idle_kib_per_us; /* how fast the last look's doubt had grown, less what was real */
    int64_t all_suggested, all_revealed; /* over the whole job */
};

/* Signs of objects since the last look, less what known ones have grown by. */
struct jg_unfound {
    int64_t mapped, written;
    int64_t false_alarms; /* looks in a row at which they meant no new peak */
};

/* A write counts only when it returns, but its data has been arriving all the while. */
struct jg_write_credit {
    int64_t on_disk, in_files, read;
};

/* Zeroed, it is ready. */
struct jg_estimate {
    struct jg_memory_figures figures;
    struct jg_guess level; /* with what cannot be measured */
    int64_t now_us;
    struct jg_previous_gap previous;
    struct jg_gap gap;
    struct jg_doubt forks, objects;
    int64_t unchecked_copies; /* the page faults of forks, since the last look */
    struct jg_unfound unfound;
    struct jg_write_credit credit;

    struct jg_buffer processes; /* of struct jg_process */
    struct jg_buffer families;  /* of struct jg_family */
    struct jg_family_totals anonymous;
    struct jg_lazy_totals lazy;
    bool frees_lazily; /* at any time */
    struct jg_shared shared;
    struct jg_group group;
    struct jg_exited exited;
    struct jg_fault_costs costs;
};

static inline int64_t jg_estimate_private(const struct jg_estimate *estimate)
{
    return estimate->anonymous.sure - estimate->lazy.freed;
}

/* A smaller doubt is worth no look: half a percent of the level, or half a MiB. */
static inline int64_t jg_estimate_tolerance(const struct jg_estimate *estimate)
{
    return jg_max(estimate->figures.level / 200, JG_KIB / 2);
}
