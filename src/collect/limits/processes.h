/* Follows each process of the job towards its own limits, which a script or the process itself may
 * have set. Not thread-safe. */
#pragma once

#include "collect/limits/climb.h"
#include "collect/limits/java.h"
#include "collect/limits/ulimits.h"
#include "collect/tree/tree.h"

/* Zero it, and set `tree`. */
struct jg_process_limits {
    struct jg_tree *tree;

    int64_t wanted_gap_us;
    int64_t file_size_limit;      /* of the latest process that had one; 0 without */
    struct jg_limit_record tasks; /* the lowest `ulimit -u`, if its `pid` is not 0 */
    uid_t tasks_user;
    struct jg_buffer records; /* of struct jg_limit_record, for the latest that have ended */
    struct jg_java java;

    struct jg_buffer followed; /* in the order of the tree's members */
    struct jg_buffer text;
};

/* Call after the tree's collector. */
void jg_process_limits_update(struct jg_process_limits *limits, const struct jg_frame *frame);
/* Makes the records of the command, and of the processes that still run. `reaped` may be NULL. */
void jg_process_limits_finish(struct jg_process_limits *limits, const struct jg_reaped *reaped,
                              int64_t now_us);
void jg_process_limits_free(struct jg_process_limits *limits);
