/* Follows the number of the job's processes and threads towards the two limits that it shares with
 * others: its cgroup's pids.max, and its user's `ulimit -u`. Not thread-safe. */
#pragma once

#include "collect/cgroup/place.h"
#include "collect/limits/climb.h"
#include "collect/tree/members.h"

struct jg_tasks {
    int64_t cgroup_limit;   /* or JG_UNKNOWN */
    struct jg_cgroup group; /* that has it */

    /* Before Linux 6.11 a refusal counts in the group of the process, and then in the limit's. */
    int events_fds[2];
    int64_t first_refusals[2];
    int64_t refusals, refused_us;
    int64_t count;
    struct jg_climb climb;
    struct jg_buffer text;
};

/* `group` is that of the job's pids controller. */
void jg_tasks_open(struct jg_tasks *tasks, const struct jg_cgroup *group);
void jg_tasks_update(struct jg_tasks *tasks, const struct jg_members *members,
                     const struct jg_frame *frame);
/* Returns false unless the kernel has refused a task in the cgroup. */
bool jg_tasks_describe_cgroup(const struct jg_tasks *tasks, int64_t now_us,
                              struct jg_limit_record *record);
/* The same unless the user's tasks may have come near that limit. It may read all of /proc. */
bool jg_tasks_describe_user(const struct jg_tasks *tasks, const struct jg_members *members,
                            uid_t user, int64_t limit, int64_t now_us,
                            struct jg_limit_record *record);
void jg_tasks_close(struct jg_tasks *tasks);
