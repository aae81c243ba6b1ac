/* The resource usage of ended processes, which only their parent learns. The watcher sends it to
 * the recorder through a pipe. */
#pragma once

#include "collect/limits/ulimits.h"
#include "collect/procfs.h"

/* Plain data, small enough for one atomic write to a pipe. */
struct jg_reaped {
    /* The latest child. */
    pid_t pid;
    int wait_status;
    char name[JG_NAME_BYTES];
    int64_t start_ticks;
    struct jg_usage own;   /* for I/O, that of its first thread alone */
    struct jg_usage whole; /* with the children that it had waited for */
    bool has_limits;       /* only if it failed */
    struct jg_ulimits limits;
    /* All children so far, so that a lost message loses nothing from the totals. */
    struct jg_usage total;
    struct jg_usage left_out; /* of other recorders, which samples may have taken for the job's */
    int64_t children_faults;  /* the kernel's count of minor ones, with uncounted children too */
    int64_t largest_resident_kib;
    int64_t voluntary_switches, involuntary_switches;
    int64_t blocks_read, blocks_written; /* of 512 bytes */
};
