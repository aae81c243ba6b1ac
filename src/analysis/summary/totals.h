/* The resource use of a recording, a host, a step or a whole job: bytes, seconds and cores, NAN
 * where unknown. A figure is a member here and a row of the table in totals.c, which says where it
 * comes from, how ranks' figures merge, and its key in JSON. */
#pragma once

#include "analysis/summary/peak.h"
#include "recording/series.h"

/* What the process tree, its main process or that one's descendants used. */
struct jg_use {
    double cpu_seconds, user_seconds, system_seconds, mean_cores, peak_threads;
    double peak_bytes, sampled_peak_bytes, mean_bytes, swap_peak_bytes;
    double minor_faults, major_faults;
    double disk_read_bytes, disk_written_bytes, io_read_bytes, io_written_bytes;
};

struct jg_cgroup_use {
    double peak_bytes, peak_cache_bytes, peak_shared_bytes, peak_swap_bytes, refault_bytes;
    double oom_kills, cpu_seconds, throttled_seconds;
    double cpu_pressure_seconds, memory_pressure_seconds, io_pressure_seconds;
};

/* Of all that runs in the job's pod, or on its node. */
struct jg_network_use {
    double received_bytes, sent_bytes, loopback_bytes;
    double is_of_node; /* 1 if those three are, or 0 if they are a pod's */
    double infiniband_received_bytes, infiniband_sent_bytes;
};

enum jg_part {
    JG_WHOLE_TREE,
    JG_MAIN_PROCESS,
    JG_ITS_DESCENDANTS,
    JG_PARTS
};

struct jg_totals {
    double wall_seconds; /* from start to end, with any suspensions */
    double run_seconds, suspended_seconds;
    struct jg_use tree, main, descendants; /* in the order of enum jg_part */
    double peak_cores, peak_processes;
    double possible_peak_bytes, largest_process_bytes, shared_peak_bytes, mapped_file_peak_bytes;
    double uncounted_shm_bytes; /* files in /dev/shm that release 1.0 left out of the peak */
    struct jg_network_use network;
    enum jg_peak_source peak_source;
    struct jg_peak_parts peak_parts;
    struct jg_cgroup_use cgroup;
    double samples, recorder_cpu_seconds;
};

/* How the ranks of one host give its figure. The hosts' figures are then summed, but for
 * JG_MERGE_LARGEST. */
enum jg_merge {
    JG_MERGE_SUM,
    JG_MERGE_LARGEST,
    JG_MERGE_ONCE_PER_HOST,   /* every rank saw the same thing */
    JG_MERGE_ONCE_PER_CGROUP, /* likewise, within a cgroup */
    JG_MERGE_ONCE_AT_A_TIME,  /* likewise, while they ran at the same time */
    JG_MERGE_PEAKS,           /* the sum over ranks that ran at the same time */
    JG_MERGE_MEMORY_PEAKS,    /* the same, and no more than their cgroups can hold */
};

struct jg_figure {
    const char *object, *key; /* in JSON; the object is "" for the top, or NULL for none */
    size_t offset;            /* in struct jg_totals */
    int parts;                /* JG_PARTS for a member of struct jg_use, else 1 */
    enum jg_merge merge;
    enum jg_metric metric; /* whose highest value it is; JG_METRIC_COUNT if it is derived */
    enum jg_scope scope;
    bool has_fraction;
};

/* Ends with a row whose key is NULL. */
extern const struct jg_figure jg_figures[];

/* Runs a statement for each figure, and for each part of the tree that has it. */
#define JG_EACH_FIGURE(figure, part)                                         \
    for (const struct jg_figure *figure = jg_figures; figure->key; figure++) \
        for (int part = 0; part < figure->parts; part++)

double jg_totals_get(const struct jg_totals *totals, const struct jg_figure *figure, int part);
void jg_totals_set(struct jg_totals *totals, const struct jg_figure *figure, int part,
                   double value);
/* With every figure unknown. */
struct jg_totals jg_totals_unknown(void);
struct jg_totals jg_totals_find(const struct jg_digest *digest);
/* Call after changing figures: it derives the means, and keeps each part within the whole. */
void jg_totals_finish(struct jg_totals *totals);
