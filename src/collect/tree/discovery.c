#include "collect/tree/discovery.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"

/* An id is issued a moment before its process can be seen, so each is tried again this late. */
#define RETRY_AFTER_US (250 * JG_MILLISECOND)
/* After a longer pause the ids may have gone all the way round. */
#define LONGEST_TRUSTED_PAUSE_US (10 * JG_SECOND)

enum {
    MOST_IDS_TO_TRY = 50000,
    MOST_RECENT_IDS = 64,
};

struct parent_link {
    pid_t pid;
    pid_t parent;
};

/* ns_last_pid is one number; loadavg ends with it. */
static pid_t read_last_pid(int fd)
{
    /* For a sysctl the kernel allocates and clears as many bytes as we ask for. */
    char text[128] = "";
    if (pread(fd, text, sizeof text - 1, 0) < 0)
        return 0;
    const char *blank = strrchr(text, ' ');
    return (pid_t)jg_clamp(jg_parse_count(blank ? blank : text), 0, INT_MAX - 1);
}

static bool is_ours(const struct jg_discovery *discovery, const struct jg_members *members,
                    pid_t pid)
{
    return pid == discovery->own_pid || pid == members->target->watcher_pid;
}

/* Those of a nested watcher are members, so that they get what is sent to every process. */
static bool is_our_witness(const struct jg_members *members, const struct jg_stat *stat)
{
    return stat->parent == members->target->watcher_pid && strcmp(stat->name, JG_WITNESS_NAME) == 0;
}

static bool is_child(const struct jg_members *members, pid_t parent)
{
    const struct jg_target *target = members->target;
    return jg_members_find(members, parent) || (!target->attached && parent == target->watcher_pid);
}

bool jg_discovery_has_variable(const struct jg_discovery *discovery, struct jg_members *members,
                               pid_t pid)
{
    if (!discovery->orphans_variable[0] ||
        jg_read_path(&members->text, "%s/proc/%d/environ", jg_process_root(), pid) < 0)
        return false;
    JG_EACH_STRING (variable, &members->text) {
        if (strcmp(variable, discovery->orphans_variable) == 0)
            return true;
    }
    return false;
}

/* The orphans of an attached job go to one of its ancestors. Those that were born since the last
 * tick are known by their process group, the stack that they were forked with, or a variable. */
static bool is_orphan(const struct jg_discovery *discovery, struct jg_members *members, pid_t pid,
                      const struct jg_stat *stat)
{
    bool adopted = false;
    for (int i = 0; i < JG_MOST_ANCESTORS && discovery->ancestors[i]; i++)
        adopted |= discovery->ancestors[i] == stat->parent;
    if (!adopted)
        return false;
    const struct jg_member *leader = jg_members_find(members, stat->group);
    if ((leader && leader->stat.parent != stat->parent) ||
        (discovery->watchers_group && stat->group == discovery->watchers_group))
        return true;
    JG_EACH_MEMBER (member, members) {
        if (stat->forked && !member->stat.forked && stat->stack_address &&
            member->stat.stack_address == stat->stack_address)
            return true;
    }
    return jg_discovery_has_variable(discovery, members, pid);
}

static void scan_all_processes(const struct jg_discovery *discovery, struct jg_members *members)
{
    JG_AUTO_BUFFER pids = {0};
    JG_AUTO_BUFFER list = {0};
    jg_list_pids(&pids);
    JG_EACH_ITEM (listed, &pids, const pid_t) {
        pid_t pid = *listed;
        struct jg_stat stat;
        if (!jg_members_find(members, pid) && !is_ours(discovery, members, pid) &&
            jg_read_stat(pid, &stat, &members->text) == 0 && !is_our_witness(members, &stat) &&
            (members->target->attached ||
             !jg_is_elder(pid, stat.start_ticks, members->target->main_pid,
                          discovery->main_start_ticks)))
            jg_buffer_add(&list, &(struct parent_link){pid, stat.parent},
                          sizeof(struct parent_link));
    }

    /* Ids wrap, so a child can be listed before its parent. */
    for (size_t known = 0; known != members->count;) {
        known = members->count;
        JG_EACH_ITEM (other, &list, struct parent_link) {
            if (other->pid && is_child(members, other->parent)) {
                jg_members_add(members, other->pid);
                other->pid = 0;
            }
        }
    }
}

static void try_range(const struct jg_discovery *discovery, struct jg_members *members, pid_t after,
                      pid_t last)
{
    if (last < after || last - after > MOST_IDS_TO_TRY) {
        scan_all_processes(discovery, members);
        return;
    }
    for (pid_t pid = after; pid++ < last;) {
        clockid_t clock;
        struct jg_stat stat;
        if (jg_members_find_even_if_gone(members, pid) || is_ours(discovery, members, pid))
            continue;
        /* Only a live process has a clock, not a thread, and asking costs far less than /proc. */
        if (clock_getcpuclockid(pid, &clock) == 0 &&
            jg_read_stat(pid, &stat, &members->text) == 0 && !is_our_witness(members, &stat) &&
            (is_child(members, stat.parent) || is_orphan(discovery, members, pid, &stat)))
            jg_members_add(members, pid);
    }
}

bool jg_discover(struct jg_discovery *discovery, struct jg_members *members, int64_t now_us)
{
    size_t known = members->count;
    pid_t last_pid = read_last_pid(discovery->last_pid_fd);
    if (last_pid == 0 || now_us - discovery->previous_us > LONGEST_TRUSTED_PAUSE_US)
        scan_all_processes(discovery, members);
    discovery->previous_us = now_us;
    if (last_pid == 0)
        return members->count > known;

    if (now_us >= discovery->retry_at_us) {
        try_range(discovery, members, discovery->retried_pid, discovery->retry_up_to_pid);
        discovery->retried_pid = discovery->retry_up_to_pid;
        discovery->retry_up_to_pid = last_pid;
        discovery->retry_at_us = now_us + RETRY_AFTER_US;
    }
    /* In the middle of exec an orphan shows no variables, and it may end before the retry. */
    if (discovery->orphans_variable[0])
        discovery->tried_pid = (pid_t)jg_min(
            discovery->tried_pid, jg_max(discovery->retried_pid, last_pid - MOST_RECENT_IDS));
    try_range(discovery, members, discovery->tried_pid, last_pid);
    discovery->tried_pid = last_pid;
    return members->count > known;
}

/* Sandboxes and lxcfs make up loadavg. A real one has counted our own id a moment ago. */
static int open_last_pid(pid_t own_pid)
{
    int fd = jg_open("%s/proc/sys/kernel/ns_last_pid", jg_process_root());
    if (fd >= 0)
        return fd;
    fd = jg_open("%s/proc/loadavg", jg_process_root());
    pid_t last_pid = read_last_pid(fd);
    if (last_pid < own_pid || last_pid - own_pid > MOST_IDS_TO_TRY)
        jg_close(&fd);
    return fd;
}

static int check_proc_is_ours(pid_t own_pid, struct jg_error *error)
{
    char self[24] = "";
    if (*jg_process_root())
        return 0;
    if (readlink("/proc/self", self, sizeof self - 1) < 0)
        return jg_fail(error, errno, "cannot read /proc/self");
    if (jg_parse_count(self) != own_pid)
        return jg_refuse(error,
                         "/proc belongs to another PID namespace: mount one for this namespace");
    return 0;
}

static void find_ancestors(struct jg_discovery *discovery, struct jg_members *members)
{
    struct jg_stat stat = {.parent = members->target->main_pid};
    for (int i = 0; i < JG_MOST_ANCESTORS && jg_read_stat(stat.parent, &stat, &members->text) == 0;
         i++)
        discovery->ancestors[i] = stat.parent;
}

int jg_discovery_open(struct jg_discovery *discovery, struct jg_members *members,
                      struct jg_error *error)
{
    const struct jg_target *target = members->target;
    *discovery = (struct jg_discovery){.own_pid = getpid(), .last_pid_fd = -1};
    int status = check_proc_is_ours(discovery->own_pid, error);
    if (status < 0)
        return status;
    discovery->last_pid_fd = open_last_pid(discovery->own_pid);
    discovery->tried_pid = read_last_pid(discovery->last_pid_fd);
    discovery->retried_pid = discovery->retry_up_to_pid = discovery->tried_pid;
    if (target->main_pid == 0) {
        scan_all_processes(discovery, members);
        return 0;
    }

    const struct jg_member *first = jg_members_add(members, target->main_pid);
    if (!first)
        return jg_fail(error, ESRCH, "cannot read /proc/%d", target->main_pid);
    discovery->main_start_ticks = first->stat.start_ticks;
    if (!target->attached) {
        /* On a slow start the command may be running already. */
        discovery->tried_pid = target->main_pid;
        discovery->retried_pid = discovery->retry_up_to_pid = target->main_pid;
        return 0;
    }
    find_ancestors(discovery, members);
    scan_all_processes(discovery, members);
    return 0;
}

void jg_discovery_lose_watcher(struct jg_discovery *discovery, struct jg_members *members)
{
    discovery->watchers_group = getpgrp() == members->target->watcher_pid ? getpgrp() : 0;
    find_ancestors(discovery, members);
}

void jg_discovery_close(struct jg_discovery *discovery)
{
    jg_close(&discovery->last_pid_fd);
}
