/* What the sources of memory tell the estimator. Plain numbers, so that tests can store and replay
 * them. Sizes are KiB. The time from one reading of the job to the next is a gap. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* The counters of one address space: a process from its fork or exec to its exec or exit. */
struct jg_process_reading {
    int64_t id;       /* from 1, in the order in which they were found */
    int64_t origin;   /* for a new one: the id that it was forked from, or 0 */
    int64_t replaces; /* for a new one: the id that called exec, or 0 */
    int64_t pid, is_fork, is_main, is_running, threads;
    int64_t has_reaped; /* a child, in this gap */
    int64_t has_ended;  /* its sizes are then 0 */
    int64_t anonymous, shared, huge, files, swap, high_water, virtual_size, virtual_peak;
    int64_t faults, cpu_us, system_us, sleeps; /* in this gap */
};

/* A reading of the whole job. It lists only the processes that ran or ended. */
struct jg_counters {
    int64_t from_us, to_us;
    int64_t duration_us; /* of this reading with its looks; set for the last step only */
    int64_t counting_us; /* and without them */
    int64_t page_kib;
    int64_t is_attaching; /* the counters tell of a time before the recording */
    int64_t is_last;
    /* In this gap. The first two are of processes that ended before their counters were read. */
    int64_t hidden_faults, hidden_system_us;
    int64_t written, read, disk_written, disk_read;
    int64_t largest_reaped;     /* the greatest resident size among all that were waited for */
    struct jg_buffer processes; /* of struct jg_process_reading */
};

/* A cgroup's counts. */
struct jg_group_reading {
    int64_t is_known;
    int64_t is_own; /* nobody else in it can have changed its use in this gap */
    int64_t held;   /* anonymous and shared memory, less `lazy` and our own */
    int64_t shared, lazy;
    int64_t usage, peak; /* with cache and kernel memory; 0 if unknown */
    int64_t swap;
};

/* Shared memory, files in memory and hugetlb pages, each object once. */
struct jg_objects_reading {
    int64_t mapped, unmapped; /* in files that were measured just now */
    int64_t grown, lost;      /* in this gap, over all objects */
    int64_t is_look;          /* the job's descriptors and mappings were listed just now */
    /* As of the latest look: */
    int64_t segments, huge;  /* what only page tables show */
    int64_t error;           /* by which those, and folders, may be too low */
    int64_t closed_room;     /* in segments that cannot be measured, never seen resident */
    int64_t is_aliased;      /* a process has mapped the same pages twice */
    int64_t queued_count;    /* descriptors that wait in a socket */
    int64_t queued_kib_each; /* the size of the files that last vanished, or 0 */
};

/* A look at the page tables of one process in a family of forks. */
struct jg_fork_reading {
    int64_t id;
    int64_t anonymous; /* after the look */
    int64_t common;    /* that some other process maps too; unknown if closed to us */
    int64_t overlap;   /* of that, at addresses where an elder has a common page too */
    int64_t pairs;     /* of that, where it is the fourth, sixth... to have one */
};

/* From smaps_rollup. */
struct jg_rollup_reading {
    int64_t id;
    int64_t proportional; /* Pss_Anon; unknown before Linux 5.3 */
    int64_t lazy;         /* given back with MADV_FREE */
    int64_t private_lazy; /* of that, the most that no other process maps */
};

/* The readings that cost more than counters, as far as they were taken. */
struct jg_evidence {
    struct jg_group_reading group;
    struct jg_objects_reading objects;
    struct jg_buffer forks;   /* of struct jg_fork_reading: whole families, elders first */
    struct jg_buffer rollups; /* of struct jg_rollup_reading */
};
