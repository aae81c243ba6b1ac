/* The memory and CPU time of one process and its descendants, for attributing them to phases. */
#pragma once

#include "collect/tree/members.h"

struct jg_process_view {
    bool is_alive;
    int64_t anonymous_kib;
    int64_t cpu_us;
    int64_t descendants_cpu_us; /* of those that live, and those that were waited for */
    int64_t first_child_us;     /* when the eldest child that may have run in this tick began */
};

/* Call once in a tick, before the next. */
void jg_process_views_prepare(struct jg_members *members);
struct jg_process_view jg_process_view_of(const struct jg_member *member, int64_t boot_to_start_us);
