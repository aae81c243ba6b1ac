/* Decides whether a job thrashes, in the sense that more memory would help it. The live alert and
 * the finding both ask this, about a few seconds at a time. */
#pragma once

#include <stdbool.h>

/* The default threshold: major faults, or pages read again, a second. */
#define JG_THRASHING_RATE 20

/* Sizes are bytes. Any figure may be NAN. */
struct jg_paging {
    /* Levels. `used` cannot be dropped; `cache` can. */
    double limit, used, cache;
    /* The job's own, a second. Times are cores: 1 is one thread all the time. */
    double major_faults, disk_read, disk_written, io_read, cpu_time, system_time, blocked;
    /* Its cgroup's, a second. `pressure` is NAN unless that cgroup enforces the limit. */
    double refaults, recent_refaults, pressure;
    /* Since the start. The first two are from and to storage. */
    double all_read, all_written, all_refaults, all_recent_refaults, all_mapped_reread;
    double ranks; /* that share the cgroup, each taken to do as this one does */
    bool is_enforced;
};

enum jg_thrashing {
    JG_NOT_THRASHING,
    JG_THRASHING_BY_FAULTS,
    JG_THRASHING_BY_READS,
    JG_THRASHING_BY_THROTTLE, /* the kernel holds it back, as above memory.high */
};

enum jg_thrashing jg_thrashing_of(const struct jg_paging *paging, double least_rate);
