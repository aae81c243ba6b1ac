/* Finds the processes that have joined a job.
 *
 * The kernel hands out process ids in order and tells the latest, so only the ids issued since the
 * previous tick need a look. That costs one read while nothing forks, does not grow with the
 * number of threads, and misses nobody, which the `children` files do not promise. */
#pragma once

#include "collect/tree/members.h"

enum {
    JG_MOST_ANCESTORS = 32
};

struct jg_discovery {
    int64_t main_start_ticks;
    int last_pid_fd; /* negative if the kernel does not tell: then every tick lists /proc */
    pid_t own_pid;
    pid_t watchers_group; /* that a killed watcher led, and so is the job's alone; or 0 */
    pid_t tried_pid;
    pid_t retried_pid;
    pid_t retry_up_to_pid;
    int64_t retry_at_us;
    int64_t previous_us;
    pid_t ancestors[JG_MOST_ANCESTORS]; /* of an attached process: these adopt its orphans */
    char orphans_variable[64]; /* a NAME=VALUE that only the job's processes have; or empty */
};

/* Adds the main process and the descendants that it already has. An attached target may have no
 * main process: then it adds the descendants of those members that the caller has added. */
int jg_discovery_open(struct jg_discovery *discovery, struct jg_members *members,
                      struct jg_error *error);
/* From now on others adopt the job's orphans. Call it while the target still names the watcher. */
void jg_discovery_lose_watcher(struct jg_discovery *discovery, struct jg_members *members);
/* `now_us` counts from the opening. Returns whether it added any member. */
bool jg_discover(struct jg_discovery *discovery, struct jg_members *members, int64_t now_us);
/* Whether a process was started with `orphans_variable`. */
bool jg_discovery_has_variable(const struct jg_discovery *discovery, struct jg_members *members,
                               pid_t pid);
void jg_discovery_close(struct jg_discovery *discovery);
