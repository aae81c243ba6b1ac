#include "collect/limits/tasks.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/thread.h"

enum {
    /* So many threads can start and end between two readings. */
    UNSEEN_TASKS = 1024
};

static int64_t read_refusals(struct jg_tasks *tasks, size_t which)
{
    return jg_read_piece(tasks->events_fds[which], &tasks->text) < 0
               ? 0
               : jg_or(jg_keyed_number(tasks->text.data, "max "), 0);
}

void jg_tasks_open(struct jg_tasks *tasks, const struct jg_cgroup *group)
{
    *tasks = (struct jg_tasks){.cgroup_limit = JG_UNKNOWN, .events_fds = {-1, -1}};
    struct jg_cgroup level = *group;
    do {
        int64_t limit = jg_cgroup_number(&level, "pids.max", "pids.max");
        if (jg_known(limit) && limit < jg_or(tasks->cgroup_limit, INT64_MAX)) {
            tasks->cgroup_limit = limit;
            tasks->group = level;
        }
    } while (jg_cgroup_up(&level));
    if (!jg_known(tasks->cgroup_limit))
        return;
    level = *group;
    tasks->events_fds[0] = jg_cgroup_open_nearest(&level, "pids.events", "pids.events");
    if (strcmp(level.folder, tasks->group.folder) != 0)
        tasks->events_fds[1] = jg_cgroup_open(&tasks->group, NULL, "pids.events");
    for (size_t i = 0; i < JG_COUNT(tasks->events_fds); i++)
        tasks->first_refusals[i] = read_refusals(tasks, i);
}

void jg_tasks_update(struct jg_tasks *tasks, const struct jg_members *members,
                     const struct jg_frame *frame)
{
    tasks->count = 0;
    JG_EACH_MEMBER (member, members)
        tasks->count += member->stat.threads;
    /* The command's own end must not hide that the job was at its peak. */
    if (!frame->is_last || tasks->count + 1 > tasks->climb.peak)
        jg_climb_take(&tasks->climb, tasks->count + frame->is_last, frame->time_us);
    if (frame->is_probe || (frame->is_job_unchanged && !frame->is_last))
        return;
    for (size_t i = 0; i < JG_COUNT(tasks->events_fds); i++) {
        int64_t refusals =
            read_refusals(tasks, i) - tasks->first_refusals[i] - jg_threads_refused();
        if (refusals > tasks->refusals) {
            tasks->refusals = refusals;
            tasks->refused_us = frame->time_us;
        }
    }
}

bool jg_tasks_describe_cgroup(const struct jg_tasks *tasks, int64_t now_us,
                              struct jg_limit_record *record)
{
    jg_climb_describe(&tasks->climb, JG_CGROUP_TASKS, tasks->cgroup_limit, now_us, record);
    record->time_us = tasks->refused_us;
    record->refusals = tasks->refusals;
    int64_t all = jg_cgroup_number(&tasks->group, "pids.current", "pids.current");
    record->others = jg_max(jg_or(all, 0) - tasks->count, 0);
    record->used = jg_min(tasks->climb.peak + record->others, tasks->cgroup_limit);
    return tasks->refusals > 0;
}

/* The fourth word of /proc/loadavg is RUNNABLE/ALL. */
static int64_t count_machine_tasks(void)
{
    JG_AUTO_BUFFER text = {0};
    const char *at = strchr(jg_read_in(&text, "/proc", "loadavg"), '/');
    at = at ? at + 1 : "";
    return jg_or(jg_take_integer(&at), 0);
}

/* A process's folder of tasks has a link for each, and two more. */
static int64_t count_other_tasks(const struct jg_members *members, uid_t user)
{
    JG_AUTO_BUFFER pids = {0};
    jg_list_pids(&pids);
    int64_t count = 0;
    JG_EACH_ITEM (pid, &pids, const pid_t) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/task", *pid);
        struct stat folder;
        if (!jg_members_find(members, *pid) && stat(path, &folder) == 0 && folder.st_uid == user)
            count += jg_max((int64_t)folder.st_nlink - 2, 1);
    }
    return count;
}

bool jg_tasks_describe_user(const struct jg_tasks *tasks, const struct jg_members *members,
                            uid_t user, int64_t limit, int64_t now_us,
                            struct jg_limit_record *record)
{
    if (count_machine_tasks() + tasks->climb.peak + UNSEEN_TASKS < limit)
        return false;
    jg_climb_describe(&tasks->climb, JG_USER_TASKS, limit, now_us, record);
    record->others = count_other_tasks(members, user);
    record->used = tasks->climb.peak + record->others;
    return record->used + UNSEEN_TASKS >= limit;
}

void jg_tasks_close(struct jg_tasks *tasks)
{
    for (size_t i = 0; i < JG_COUNT(tasks->events_fds); i++)
        jg_close(&tasks->events_fds[i]);
    jg_buffer_free(&tasks->text);
}
