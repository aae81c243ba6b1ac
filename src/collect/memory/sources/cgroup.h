/* Reads the memory cgroup that the job runs in, for as long as the job has it to itself.
 *
 * Small processes that only wait may be in it too, as a batch script's shell is. What they hold is
 * left out, and a gap in which one of them did anything notable is not trusted. */
#pragma once

#include "collect/cgroup/place.h"
#include "collect/memory/readings.h"
#include "collect/tree/members.h"

struct jg_own_cgroup {
    struct jg_cgroup group;
    int stat_fd, usage_fd, peak_fd, swap_fd, own_statm_fd, logger_statm_fd;
    struct jg_buffer bystanders; /* of struct bystander */
    bool is_shared, has_helper;
    int64_t readings, list_at_us;
    int64_t listed_held_kib;
    struct jg_group_reading first;
    struct jg_buffer text;
};

void jg_own_cgroup_open(struct jg_own_cgroup *own, const struct jg_cgroup *group);
/* `has_ended_alone`: this is the last reading, and the job ran no process that went unread. */
struct jg_group_reading jg_own_cgroup_read(struct jg_own_cgroup *own, struct jg_members *members,
                                           int64_t now_us, bool has_ended_alone);
void jg_own_cgroup_close(struct jg_own_cgroup *own);
