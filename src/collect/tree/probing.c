#include "collect/tree/probing.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

/* Under 0.2 s, so that every state which lasts that long is read. */
#define LONGEST_GAP_US (170 * JG_MILLISECOND)
/* A sleeping process wakes us when it runs, but can fork unnoticed. More likely after a nap. */
#define LONGEST_NAPPING_GAP_US (500 * JG_MILLISECOND)
#define LONGEST_SLEEPING_GAP_US JG_SECOND
#define LONGEST_NAP_US (10 * JG_SECOND)
#define LONGEST_REST_US (10 * JG_SECOND)
#define ASLEEP_AFTER_US (80 * JG_MILLISECOND)
#define ONLY_COMPUTES_AFTER_US JG_SECOND
/* The recorder blocks every signal. */
#define TIMER_SIGNAL SIGVTALRM

enum {
    /* Probes hurry if memory could move by this part of the peak, and this much, in a full gap. */
    NOTABLE_PARTS = 30,
    NOTABLE_KIB = 4 << 10,
    /* Then they slow down, to this many in the time for which it has been calm. */
    PROBES_PER_CALM = 6,
    /* A job is asleep while it uses less than this part of a core. */
    ASLEEP_PARTS = 200,
    READINGS_PER_SLEEP = 4,
    MOST_TIMERS = 64,
    /* Each timer takes one of the signals that the user may have pending, in all their jobs. */
    SIGNALS_PER_TIMER = 256,
    LARGE_PROCESS_KIB = 16 << 10,
};

/* The recorder is woken when a process of a sleeping job begins to run or ends, and when a large
 * one of any job ends. So a job that sleeps needs few probes, and the end of one process is not
 * confused with the start of the next.
 *
 * The first is a timer on each process's CPU clock, which the kernel checks at its scheduler tick.
 * Until it fires, the process's own readings of that clock lag by up to one tick. A shell starts
 * its next commands in less than a tick, but the end of the previous one tells of that. */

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

/* For a job that sleeps. Returns whether every member has a timer. */
static bool set_timers(struct jg_probing *probing, struct jg_members *members)
{
    struct rlimit signals;
    if (members->count > MOST_TIMERS || members->target->events_fd < 0 ||
        getrlimit(RLIMIT_SIGPENDING, &signals) < 0 ||
        (rlim_t)members->count > signals.rlim_cur / SIGNALS_PER_TIMER)
        return false;
    if (probing->signal_fd < 0) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, TIMER_SIGNAL);
        probing->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
        if (!listen_to(members, probing->signal_fd, EPOLLET))
            jg_close(&probing->signal_fd);
    }
    probing->has_timers = probing->signal_fd >= 0;
    bool are_all_set = probing->has_timers;
    JG_EACH_MEMBER (member, members) {
        if (!member->space.id)
            continue;
        watch_end(members, member);
        are_all_set = are_all_set && set_timer(member);
    }
    return are_all_set;
}

/* Call when the job has run, before the timers are set again. */
static void clear_timers(struct jg_probing *probing)
{
    struct signalfd_siginfo fired[8];
    while (probing->has_timers && read(probing->signal_fd, fired, sizeof fired) == sizeof fired)
        continue;
    probing->has_timers = false;
}

void jg_probing_watch_ends(struct jg_members *members)
{
    JG_EACH_MEMBER (member, members) {
        if (member->touched &&
            member->memory.anonymous + member->memory.shared >= LARGE_PROCESS_KIB)
            watch_end(members, member);
    }
}

static void set_wakeups(struct jg_probing *probing, struct jg_members *members, int64_t now_us)
{
    probing->is_asleep =
        now_us - probing->busy_us >= ASLEEP_AFTER_US && set_timers(probing, members);
}

void jg_probing_take(struct jg_probing *probing, struct jg_members *members,
                     const struct jg_probing_input *input)
{
    int64_t gap_us = jg_max(input->to_us - input->from_us, 1);
    int64_t notable_kib = jg_max(input->peak_kib / NOTABLE_PARTS, NOTABLE_KIB);
    if (input->moved_kib >=
        jg_max(notable_kib * jg_min(gap_us, LONGEST_GAP_US) / LONGEST_GAP_US, JG_KIB))
        probing->moved_us = input->to_us;
    if (input->cpu_us - probing->cpu_us > gap_us / ASLEEP_PARTS)
        probing->busy_us = input->to_us;
    probing->cpu_us = input->cpu_us;
    if (!input->only_computes || probing->busy_us != input->to_us)
        probing->varied_us = input->to_us;
    if (input->has_run)
        clear_timers(probing);
    /* Where samples come often, a job that runs briefly in each of them is not worth the timers. */
    if (input->has_run && input->interval_us <= LONGEST_GAP_US)
        probing->is_asleep = false;
    else if (input->has_run || !probing->is_asleep)
        set_wakeups(probing, members, input->to_us);
}

bool jg_probing_can_skip(struct jg_probing *probing, struct jg_members *members, bool is_look_due,
                         int64_t now_us)
{
    if (is_look_due && now_us - probing->busy_us < JG_SECOND)
        return false;
    enum jg_activity activity = jg_members_activity(members);
    if (activity == JG_MAY_HAVE_CHANGED || (activity == JG_COMPUTES && probing->is_asleep))
        return false;
    if (activity == JG_COMPUTES)
        probing->busy_us = now_us;
    else if (!probing->is_asleep)
        set_wakeups(probing, members, now_us);
    return true;
}

int64_t jg_probing_longest_gap_us(const struct jg_probing *probing, int64_t now_us)
{
    if (!probing->is_asleep || now_us - probing->woken_us < ASLEEP_AFTER_US)
        return LONGEST_GAP_US;
    return now_us - probing->busy_us < LONGEST_NAP_US ? LONGEST_NAPPING_GAP_US
                                                      : LONGEST_SLEEPING_GAP_US;
}

int64_t jg_probing_wanted_gap_us(const struct jg_probing *probing, int64_t now_us)
{
    return jg_known(probing->moved_us) ? (now_us - probing->moved_us) / PROBES_PER_CALM : INT64_MAX;
}

bool jg_probing_only_computes(const struct jg_probing *probing, int64_t now_us)
{
    return now_us - probing->varied_us >= ONLY_COMPUTES_AFTER_US && !probing->is_asleep;
}

int64_t jg_probing_rest_us(const struct jg_probing *probing, int64_t now_us)
{
    return jg_min((now_us - probing->busy_us) / READINGS_PER_SLEEP, LONGEST_REST_US);
}
