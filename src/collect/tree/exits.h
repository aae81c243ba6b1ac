/* Learns how the job's processes failed, although their own parents collect their statuses. */
#pragma once

#include "collect/tree/members.h"

enum {
    JG_KEPT_DEATHS = 24
};

/* Zeroed, it is empty. */
struct jg_exits {
    struct jg_process_death deaths[JG_KEPT_DEATHS]; /* the latest, and crashes; the oldest first */
    int count;
    bool is_kernel_known, kernel_keeps_statuses;
    bool has_unwatched;
};

/* Prepares for the ends of new members. `boot_us` is the present, by CLOCK_BOOTTIME. */
void jg_exits_watch(struct jg_exits *exits, struct jg_members *members, int64_t boot_us);
/* Takes those that failed between two readings. Call before the gone are swept. */
void jg_exits_take(struct jg_exits *exits, struct jg_members *members, int64_t after_us,
                   int64_t now_us);
