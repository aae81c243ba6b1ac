/* The process tree collector's state. tree.c updates it, and figures.c puts it into frames. */
#pragma once

#include "collect/launchers/elsewhere.h"
#include "collect/tree/breakdown.h"
#include "collect/tree/deaths.h"
#include "collect/tree/discovery.h"
#include "collect/tree/exits.h"
#include "collect/tree/probing.h"
#include "collect/tree/thread_counts.h"

/* The figures that are kept for the tree, its main process and the descendants: the counts of
 * struct jg_usage, then levels. */
enum {
    JG_SPLIT_MEMORY = JG_COUNTS,
    JG_SPLIT_SWAP,
    JG_SPLIT_THREADS,
    JG_SPLIT_FIGURES
};

struct jg_tree {
    struct jg_members members;
    struct jg_discovery discovery;
    struct jg_ledger ledger;
    struct jg_memory_meter memory;
    struct jg_thread_counts thread_counts;
    struct jg_probing probing;
    struct jg_elsewhere elsewhere;
    struct jg_breakdown ended;
    struct jg_exits exits;
    struct jg_death death; /* the likeliest victim of this tick; of size 0 if none ended */

    int64_t ticks, viewed_tick;
    int64_t boot_to_start_us;
    int64_t now_us;
    int64_t previous_us;
    int64_t largest_reaped_kib;
    bool has_changes;
    bool is_stopped;
    bool loses_children; /* a running member's use will be thrown away when it ends */
    int64_t rate_from_us;
    int64_t rate_from_cpu_us;
    int64_t host_cpus;

    int split[JG_SPLIT_FIGURES][JG_DESCENDANTS + 1];
    int cores, peak, main_peak, possible_peak, largest_process, shared_series, main_shared,
        files_series, stored, processes, copied, runnable, blocked, allowed_cpus;
};

void jg_tree_add_series(struct jg_tree *tree, struct jg_frame *frame);
/* Unless something has changed, most of the frame's values still stand. */
void jg_tree_publish(struct jg_tree *tree, struct jg_frame *frame, enum jg_activity activity);
