#include "watcher/relay.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collect/procfs.h"

/* A signal that comes late does less harm than one that comes twice. */
#define LONGEST_ANSWER_US JG_SECOND

/* Another `jobgauge run`, whose job we are. Fills in its stat. */
static bool is_watcher(pid_t pid, struct jg_stat *stat)
{
    char name[JG_NAME_BYTES] = "";
    prctl(PR_GET_NAME, name);
    JG_AUTO_BUFFER text = {0};
    return jg_read_stat(pid, stat, &text) == 0 && strcmp(stat->name, name) == 0;
}

static bool leads_group(void)
{
    struct jg_stat stat = {.parent = getppid()};
    for (pid_t pid = getpid(); pid != getpgrp();) {
        pid = stat.parent;
        if (!is_watcher(pid, &stat))
            return false;
    }
    return true;
}

void jg_relay_start(struct jg_relay *relay, pid_t job, int signal_fd, char *const *command)
{
    *relay = (struct jg_relay){.job = job,
                               .leads_group = leads_group(),
                               .witnesses[JG_IN_OWN_GROUP].socket_fd = -1,
                               .looked_us = jg_now_us()};
    jg_witness_start(&relay->witnesses[JG_IN_OUR_GROUP], false, signal_fd, command);
    /* Only then does it matter whether a signal went further than the group. */
    if (relay->leads_group)
        jg_witness_start(&relay->witnesses[JG_IN_OWN_GROUP], true, signal_fd, command);
}

void jg_relay_hold(struct jg_relay *relay, const struct signalfd_siginfo *signal)
{
    struct jg_arrival arrival = {*signal, jg_now_us(), relay->looked_us};
    jg_buffer_add(&relay->arrivals.own, &arrival, sizeof arrival);
}

/* A terminal signals the whole foreground group, but on hanging up only the session leader. */
static bool is_for_terminal_group(const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    if (info->ssi_code != SI_KERNEL)
        return false;
    if (signal == SIGHUP || signal == SIGCONT)
        return getsid(0) != getpid();
    return signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH || signal == SIGTSTP ||
           signal == SIGTTIN || signal == SIGTTOU;
}

/* `timeout` signals its child as well as its group, and the kernel makes one signal of the two. */
static bool is_from_timeout_above(const struct signalfd_siginfo *info)
{
    pid_t pid = getppid();
    struct jg_stat stat = {0};
    while (is_watcher(pid, &stat))
        pid = stat.parent;
    return pid == (pid_t)info->ssi_pid && strcmp(stat.name, "timeout") == 0;
}

/* A job that makes a group of its own, as `timeout` does, would have stayed in ours if it had led
 * it. But one that has made a session means to outlive a hang-up. */
static void pass_to_group(const struct jg_relay *relay, int signal)
{
    if (relay->leads_group && getpgid(relay->job) == relay->job &&
        (signal != SIGHUP || getsid(relay->job) != relay->job))
        killpg(relay->job, signal);
}

static void pass_on_oldest(struct jg_relay *relay)
{
    struct signalfd_siginfo info;
    enum jg_signal_scope scope = jg_arrivals_take(&relay->arrivals, &info);
    int signal = (int)info.ssi_signo;
    /* A container's main process says `kill 1` to end itself. Else it means its parent. */
    if (scope == JG_EVERY_PROCESS || ((pid_t)info.ssi_pid == relay->job && getpid() != 1))
        return;
    if (scope == JG_WHOLE_GROUP && getpgid(relay->job) != getpgrp() && is_from_timeout_above(&info))
        scope = JG_WATCHER_ALONE;
    if (scope == JG_WHOLE_GROUP || is_for_terminal_group(&info))
        pass_to_group(relay, signal);
    else if (relay->drops_interrupts && (signal == SIGINT || signal == SIGQUIT))
        return;
    else if (info.ssi_code == SI_QUEUE)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        sigqueue(relay->job, signal, (union sigval){.sival_ptr = (void *)(uintptr_t)info.ssi_ptr});
    else
        kill(relay->job, signal);
}

/* The kernel signals all at once, and a watcher above us has held the signal already. */
static int64_t held_until_us(const struct jg_relay *relay)
{
    const struct jg_arrival *oldest = JG_ITEMS(&relay->arrivals.own, struct jg_arrival);
    struct jg_stat stat;
    bool is_sent = oldest->info.ssi_code == SI_KERNEL ||
                   ((pid_t)oldest->info.ssi_pid == getppid() && is_watcher(getppid(), &stat));
    return oldest->time_us + (is_sent ? 0 : JG_SIGNAL_SPREAD_US);
}

/* Returns whether they have told all that they got until they were asked. */
static bool read_witnesses(struct jg_relay *relay)
{
    bool have_answered = true;
    for (int place = 0; place < JG_WITNESSES; place++) {
        struct jg_witness *witness = &relay->witnesses[place];
        struct jg_arrival arrival = {.time_us = jg_now_us()};
        while (jg_witness_receive(witness, &arrival.info))
            jg_buffer_add(&relay->arrivals.witnessed[place], &arrival, sizeof arrival);
        have_answered &= witness->socket_fd < 0 || witness->answers == witness->questions;
    }
    return have_answered;
}

bool jg_relay_pass_on(struct jg_relay *relay)
{
    const struct jg_buffer *held = &relay->arrivals.own;
    relay->looked_us = jg_now_us();
    jg_arrivals_expire(&relay->arrivals, relay->looked_us);
    for (;;) {
        bool have_answered = read_witnesses(relay);
        if (relay->asked_us) {
            if (!have_answered && jg_now_us() < relay->asked_us + LONGEST_ANSWER_US)
                return false;
            while (held->size > 0 && held_until_us(relay) <= relay->asked_us)
                pass_on_oldest(relay);
            relay->asked_us = 0;
        }
        if (held->size == 0 || held_until_us(relay) > jg_now_us())
            return held->size == 0;
        relay->asked_us = jg_now_us();
        for (int place = 0; place < JG_WITNESSES; place++)
            jg_witness_ask(&relay->witnesses[place]);
    }
}

int64_t jg_relay_due_us(const struct jg_relay *relay)
{
    if (relay->asked_us)
        return relay->asked_us + LONGEST_ANSWER_US;
    return relay->arrivals.own.size > 0 ? held_until_us(relay)
                                        : jg_arrivals_expiry_us(&relay->arrivals);
}

bool jg_relay_is_witness(const struct jg_relay *relay, pid_t child)
{
    return relay->witnesses[JG_IN_OUR_GROUP].pid == child ||
           relay->witnesses[JG_IN_OWN_GROUP].pid == child;
}

bool jg_relay_reap_witness(struct jg_relay *relay, pid_t child)
{
    for (int place = 0; place < JG_WITNESSES; place++) {
        if (relay->witnesses[place].pid == child) {
            jg_witness_reap(&relay->witnesses[place]);
            return true;
        }
    }
    return false;
}

void jg_relay_kill_witnesses(struct jg_relay *relay)
{
    for (int place = 0; place < JG_WITNESSES; place++)
        jg_witness_kill(&relay->witnesses[place]);
}

void jg_relay_end(struct jg_relay *relay)
{
    jg_relay_kill_witnesses(relay);
    for (int place = 0; place < JG_WITNESSES; place++)
        jg_witness_reap(&relay->witnesses[place]);
    jg_arrivals_free(&relay->arrivals);
}
