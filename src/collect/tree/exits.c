/* From Linux 6.15 a pidfd keeps its process's status, even once the parent has waited. Before that
 * only the zombie shows it, so the pidfd wakes the recorder, which may get there first. */
#include "collect/tree/exits.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

/* Being woken for a script's every command would find the next one, and so on without a pause. */
#define LEAST_AGE_TO_WAKE_US (200 * JG_MILLISECOND)

/* The first version of the kernel's struct pidfd_info, which older headers lack. */
struct pidfd_answer {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define ASK_PIDFD _IOWR(0xFF, 11, struct pidfd_answer)

enum {
    HAS_WAIT_STATUS = 1 << 3,
    /* Descriptors serve the readings first. */
    LEAST_SPARE_FDS = 256,
};

static bool kernel_keeps_statuses(void)
{
    struct utsname system;
    if (uname(&system) < 0)
        return false;
    const char *at = system.release;
    int64_t major = jg_take_integer(&at);
    at += *at == '.';
    return major > 6 || (major == 6 && jg_take_integer(&at) >= 15);
}

static void watch(const struct jg_exits *exits, struct jg_members *members,
                  struct jg_member *member)
{
    member->is_exit_watched = true;
    bool wakes_already = member->wakeups.is_end_watched && !exits->kernel_keeps_statuses;
    if (members->spare_fds < LEAST_SPARE_FDS || wakes_already || member->is_ours)
        return;
    int fd = member->fds[JG_EXIT_PIDFD] = jg_pidfd_open(member->pid);
    members->spare_fds -= fd >= 0;
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.fd = JG_PROBE_EVENT};
    if (fd >= 0 && !exits->kernel_keeps_statuses)
        member->wakeups.is_end_watched =
            epoll_ctl(members->target->events_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

void jg_exits_watch(struct jg_exits *exits, struct jg_members *members, int64_t boot_us)
{
    exits->has_unwatched = false;
    if (members->count < 2 || *jg_process_root())
        return;
    if (!exits->is_kernel_known)
        exits->kernel_keeps_statuses = kernel_keeps_statuses();
    exits->is_kernel_known = true;
    JG_EACH_MEMBER (member, members) {
        if (member->is_exit_watched || member->gone || member->pid == members->target->main_pid)
            continue;
        if (exits->kernel_keeps_statuses ||
            boot_us - jg_ticks_to_us(member->stat.start_ticks) >= LEAST_AGE_TO_WAKE_US)
            watch(exits, members, member);
        else
            exits->has_unwatched = true;
    }
}

/* 0 if it has succeeded, has not ended, or ended unseen. */
static int wait_status_of(const struct jg_exits *exits, const struct jg_member *member)
{
    /* That of a process which is not exiting tells of a stop. */
    bool is_ending =
        member->reaped_by_watcher || member->stat.state == 'Z' || member->stat.is_exiting;
    if (is_ending && member->stat.wait_status != 0)
        return (int)member->stat.wait_status;
    struct pidfd_answer answer = {.mask = HAS_WAIT_STATUS};
    int fd = member->fds[JG_EXIT_PIDFD];
    return member->gone && fd >= 0 && exits->kernel_keeps_statuses &&
                   ioctl(fd, ASK_PIDFD, &answer) == 0 && answer.mask & HAS_WAIT_STATUS
               ? answer.wait_status
               : 0;
}

/* One crash can take down hundreds of others, or leave the job hanging for hours. So the first half
 * of a full list keeps its crashes. */
static void make_room(struct jg_exits *exits)
{
    int dropped = 0;
    while (dropped < JG_KEPT_DEATHS / 2 && (jg_signal_is_crash(exits->deaths[dropped].signal) ||
                                            exits->deaths[dropped].signal == SIGKILL))
        dropped++;
    exits->count--;
    memmove(&exits->deaths[dropped], &exits->deaths[dropped + 1],
            (size_t)(exits->count - dropped) * sizeof *exits->deaths);
}

static int64_t count_peers(const struct jg_members *members, const struct jg_member *dead)
{
    int64_t count = 0;
    JG_EACH_MEMBER (member, members) {
        const struct jg_stat *stat = &member->stat;
        /* A new one may be about to exec, or may have taken the dead one's place. */
        bool was_beside = !member->fresh || jg_is_elder(member->pid, stat->start_ticks, dead->pid,
                                                        dead->stat.start_ticks);
        count += was_beside && jg_member_is_alive(member) && !stat->is_exiting &&
                 !stat->is_killed && stat->parent == dead->stat.parent &&
                 strcmp(stat->name, dead->stat.name) == 0;
    }
    return count;
}

void jg_exits_take(struct jg_exits *exits, struct jg_members *members, int64_t after_us,
                   int64_t now_us)
{
    JG_EACH_MEMBER (member, members) {
        int status = member->is_exit_logged ? 0 : wait_status_of(exits, member);
        if (status == 0 || member->pid == members->target->main_pid ||
            !jg_member_is_of_job(members, member))
            continue;
        member->is_exit_logged = true;
        if (exits->count == JG_KEPT_DEATHS)
            make_room(exits);
        struct jg_process_death *death = &exits->deaths[exits->count++];
        *death = (struct jg_process_death){
            .after_us = after_us,
            .time_us = now_us,
            .pid = member->pid,
            .signal = WIFSIGNALED(status) ? WTERMSIG(status) : JG_UNKNOWN,
            .exit_code = WIFSIGNALED(status) ? JG_UNKNOWN : WEXITSTATUS(status)};
        death->peers_left = death->signal == SIGKILL ? count_peers(members, member) : JG_UNKNOWN;
        jg_text_copy(death->name, sizeof death->name, member->stat.name);
    }
}
