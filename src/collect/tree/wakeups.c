#include "collect/tree/wakeups.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

/* The recorder blocks every signal. */
#define TIMER_SIGNAL SIGVTALRM

enum {
    MOST_TIMERS = 64,
    /* Each timer takes one of the signals that the user may have pending, in all their jobs. */
    SIGNALS_PER_TIMER = 256,
    LARGE_PROCESS_KIB = 16 << 10,
};

static bool listen_to(const struct jg_members *members, int fd, uint32_t how)
{
    struct epoll_event event = {.events = EPOLLIN | how, .data.fd = JG_PROBE_EVENT};
    return fd >= 0 && epoll_ctl(members->target->events_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void watch_end(struct jg_members *members, struct jg_member *member)
{
    if (member->wakeups.is_end_watched || members->spare_fds <= 0 ||
        members->target->events_fd < 0 || member->pid == members->target->main_pid)
        return;
    member->wakeups.is_end_watched = true;
    int *fd = &member->fds[JG_PIDFD];
    *fd = jg_pidfd_open(member->pid);
    members->spare_fds -= *fd >= 0;
    listen_to(members, *fd, EPOLLONESHOT);
}

static bool set_timer(struct jg_member *member)
{
    struct jg_member_wakeups *own = &member->wakeups;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TIMER_SIGNAL};
    if (!own->has_timer)
        own->has_timer = timer_create(member->clock, &event, &own->timer) == 0;
    /* The time is absolute, so it fires at once if the process has run since we read its clock. */
    struct itimerspec soon = {.it_value = jg_timespec(member->clock_us + 1)};
    if (own->has_timer && own->set_at_us != member->clock_us + 1 &&
        timer_settime(own->timer, TIMER_ABSTIME, &soon, NULL) == 0)
        own->set_at_us = member->clock_us + 1;
    return own->set_at_us == member->clock_us + 1;
}

bool jg_wakeups_set(struct jg_wakeups *wakeups, struct jg_members *members)
{
    struct rlimit signals;
    if (members->count > MOST_TIMERS || members->target->events_fd < 0 ||
        getrlimit(RLIMIT_SIGPENDING, &signals) < 0 ||
        (rlim_t)members->count > signals.rlim_cur / SIGNALS_PER_TIMER)
        return false;
    if (wakeups->signal_fd < 0) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, TIMER_SIGNAL);
        wakeups->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
        if (!listen_to(members, wakeups->signal_fd, EPOLLET))
            jg_close(&wakeups->signal_fd);
    }
    wakeups->are_set = wakeups->signal_fd >= 0;
    bool are_all_set = wakeups->are_set;
    JG_EACH_MEMBER (member, members) {
        if (!member->space.id)
            continue;
        watch_end(members, member);
        are_all_set = are_all_set && set_timer(member);
    }
    return are_all_set;
}

void jg_wakeups_clear(struct jg_wakeups *wakeups)
{
    struct signalfd_siginfo fired[8];
    while (wakeups->are_set && read(wakeups->signal_fd, fired, sizeof fired) == sizeof fired)
        continue;
    wakeups->are_set = false;
}

void jg_wakeups_watch_ends(struct jg_members *members)
{
    JG_EACH_MEMBER (member, members) {
        if (member->touched &&
            member->memory.anonymous + member->memory.shared >= LARGE_PROCESS_KIB)
            watch_end(members, member);
    }
}
